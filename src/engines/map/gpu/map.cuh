// The map engine on a GPU. A thread loads a few packs of neighbouring elements from each input, and
// only then converts, computes and stores them.
//
// A kernel is compiled for a set of dtypes for each operand. With one dtype in a set, its elements
// stay packed in registers. With several, a block branches once on the dtype and converts all its
// elements to the carrier, the type that is computed in.
#pragma once

#include "engines/map/gpu/operands.cuh"

namespace gpu::map {

// What a kernel is compiled for. A pack has `Values` elements, and a thread `Packs` of them.
template <oar_dtype Carrier, int Values, int Packs, uint32_t Targets, uint32_t... Sources>
struct form {
    static constexpr oar_dtype carrier = Carrier;
    static constexpr int values = Values, packs = Packs, arity = sizeof...(Sources);
    static constexpr int block_elements = block_threads * Packs * Values;
    using single = form<Carrier, 1, 1, Targets, Sources...>;
    using target = results<Targets, Carrier, Values, Packs>;
    template <int Input>
    using source =
        loaded<std::tuple_element_t<
                   Input, std::tuple<std::integral_constant<uint32_t, Sources>...>>::value,
               Carrier, Values, Packs>;
};

// For operands of one dtype each, the widest of which is the output. Packs have 16 bytes, or 8
// elements.
template <oar_dtype Carrier, oar_dtype Target, oar_dtype... Sources>
using fixed_form = form<Carrier, sizeof(scalar<Target>) == 1 ? 8 : 16 / sizeof(scalar<Target>),
                        sizeof...(Sources) == 1 || sizeof(scalar<Target>) == 1 ? 4 : 2,
                        OAR_DTYPE(Target), OAR_DTYPE(Sources)...>;

// Part of a map, whose positions and offsets fit 32 bits.
template <typename Input, int Arity>
struct piece {
    output out;
    int64_t position; // of its first element
    Input inputs[Arity];
};

// `formulas.with(body)` calls `body` with a function (position, operands, results) for the elements
// of one pack, where operands[i][v] is element v of input i. It returns true, or false to store
// nothing.
template <typename Form, typename Input, typename Formulas>
__device__ __forceinline__ void compute_packs(const piece<Input, Form::arity> &part,
                                              const Formulas &formulas, uint32_t first) {
    constexpr int arity = Form::arity, values = Form::values, last = arity - 1;
    // Unused holders repeat the last input, and compile to nothing.
    typename Form::template source<0> x;
    typename Form::template source<(arity > 1 ? 1 : last)> y;
    typename Form::template source<last> z;
    x.load(part.inputs[0], first, part.out);
    if constexpr (arity > 1)
        y.load(part.inputs[1], first, part.out);
    if constexpr (arity > 2)
        z.load(part.inputs[2], first, part.out);

    typename Form::target out;
    const bool stores = formulas.with([&](const auto &formula) {
#pragma unroll
        for (int p = 0; p < Form::packs; p++) {
            scalar<Form::carrier> operands[arity][values], computed[values];
            x.template get<(arity > 1)>(part.inputs[0], p, operands[0]);
            if constexpr (arity > 1)
                y.template get<true>(part.inputs[1], p, operands[1]);
            if constexpr (arity > 2)
                z.template get<true>(part.inputs[2], p, operands[2]);
            formula(part.position + (first + p * block_threads * values), operands, computed);
            out.set(p, computed);
        }
    });
    if (stores)
        out.template store<std::is_same_v<Input, dense_input>>(part.out, first);
}

template <typename Form, typename Formulas>
__global__ void __launch_bounds__(block_threads)
    compute_strided(const __grid_constant__ piece<input, Form::arity> part,
                    const Formulas formulas) {
    compute_packs<Form>(part, formulas,
                        blockIdx.x * Form::block_elements + threadIdx.x * Form::values);
}

// The same with no tests and fewer registers. After the whole blocks, a thread takes one element.
template <typename Form, typename Formulas>
__global__ void __launch_bounds__(block_threads)
    compute_dense(const __grid_constant__ piece<dense_input, Form::arity> part,
                  const Formulas formulas) {
    const uint32_t whole = part.out.count / Form::block_elements;
    if (blockIdx.x < whole)
        return compute_packs<Form>(part, formulas,
                                   blockIdx.x * Form::block_elements + threadIdx.x * Form::values);
    const uint32_t at =
        whole * Form::block_elements + (blockIdx.x - whole) * block_threads + threadIdx.x;
    if (at < part.out.count)
        compute_packs<typename Form::single>(part, formulas, at);
}

// `formulas` for a kernel that has only one.
template <typename Formula>
struct only {
    Formula formula;
    template <typename Body>
    __device__ bool with(const Body &body) const {
        body(formula);
        return true;
    }
};

extern const oar_map_device device;

// Describes the next piece of `plan`, from `position` on, for packs of `values` elements. It has
// one `input` for each of the map's.
void describe_piece(const oar_map &map, const oar_map_plan &plan, int64_t position,
                    oar_dtype carrier, int values, output &out, input *inputs);

// Those that a form is compiled into. The strided one serves any map.
enum class kernels { strided, also_dense };

template <typename Form, kernels Kernels, typename Formulas>
oar_status launch_piece(const oar_call *call, const piece<input, Form::arity> &part,
                        const Formulas &formulas) {
    const int64_t count = part.out.count;
    if constexpr (Kernels == kernels::also_dense) {
        const int64_t whole = count / Form::block_elements;
        piece<dense_input, Form::arity> dense = {part.out, part.position};
        bool is_dense = part.out.aligned;
        for (int i = 0; i < Form::arity; i++) {
            dense.inputs[i] = static_cast<const dense_input &>(part.inputs[i]);
            is_dense &= part.inputs[i].layout == input::DENSE;
        }
        // Casting f32 to uint8 takes 1.5 times as long without it.
        if (is_dense && oar_route(call, "map.dense", true))
            return launch(
                call, compute_dense<Form, Formulas>,
                {whole + oar_ceil_div(count % Form::block_elements, block_threads), block_threads},
                dense, formulas);
    }
    return launch(call, compute_strided<Form, Formulas>,
                  {oar_ceil_div(count, Form::block_elements), block_threads}, part, formulas);
}

template <typename Form, kernels Kernels = kernels::also_dense, typename Formulas>
oar_status run(const oar_call *call, const oar_map &map, const Formulas &formulas) {
    oar_map_plan plan;
    OAR_TRY(oar_map_start(call, &device, &map, &plan));
    piece<input, Form::arity> part;
    const int64_t count = oar_iteration_count(&plan.it);
    for (part.position = 0; part.position < count; part.position += part.out.count) {
        describe_piece(map, plan, part.position, Form::carrier, Form::values, part.out,
                       part.inputs);
        OAR_TRY((launch_piece<Form, Kernels>(call, part, formulas)));
    }
    return oar_map_finish(call, &device, &plan);
}

// Converts `x` to the dtype of `out`, which has its shape. They are not different complex dtypes.
oar_status convert(const oar_call *call, const oar_tensor *x, const oar_tensor *out);

} // namespace gpu::map
