// Sorts long rows with CUB's radix sort, which knows no rows, a batch of them at a time.
//
// Each element becomes one word. From the top, its fields are the row within the batch, the key and
// the index. Words start in index order and the sort is stable, so it skips the index's bits.
// - A sort of values leaves the index out. shared_keys.cuh then restores zeros and NaNs.
// - A key of 64 bits leaves no room, so it has an array of its own. The keys are sorted with the
//   words beside them, and then the words alone by their rows.
#include "engines/rank/gpu/shared_keys.cuh"

namespace gpu::rank {
namespace {

constexpr int block_threads = 256, thread_items = 4;

struct word_format {
    int key_bits, index_bits; // either is 0 if the word leaves it out
    int row_bits;

    int bits() const { return row_bits + key_bits + index_bits; }
};

__device__ int64_t item_position(int i) {
    return (int64_t(blockIdx.x) * thread_items + i) * block_threads + threadIdx.x;
}

template <typename Bits, typename Word>
__global__ void __launch_bounds__(stretch_threads, 2)
    make_words(row_job job, shared_keys::parts parts, word_format format, Word *words, Bits *keys) {
    using Key = key_of<Bits>;
    const int64_t start = parts.row() * job.length;
    const Word row_part = Word(uint64_t(parts.row()) << format.key_bits << format.index_bits);
    const Word index_mask = format.index_bits ? Word(~Word(0)) : 0;
    const auto write = [&](Key key, int64_t index) {
        Word word = row_part | (Word(index) & index_mask);
        if (sizeof(Bits) < 8)
            word |= Word(key) << format.index_bits;
        else
            keys[start + index] = Bits(key);
        if (words)
            words[start + index] = word;
    };
    if (parts.tallies)
        parts.take_tallies<Bits>(
            job,
            [&](Key key, int kind) { return shared_keys::is_of_kind<Bits>(job.codec, key, kind); },
            write);
    else
        parts.sweep<Bits>(job, [&](Bits bits, int64_t index, bool exists) {
            if (exists)
                write(job.codec.key(bits), index);
        });
}

// An output may be the very memory of `words` or `keys`, so a thread writes only the places that
// it has read. `keys` is NULL once the words have moved without them: the input is then read again.
template <typename Bits, typename Word>
__global__ void __launch_bounds__(block_threads)
    write_ranks(row_job job, int64_t first_row, word_format format, const Word *words,
                const Bits *keys) {
    const int64_t row = first_row + blockIdx.y;
    int64_t indices[thread_items];
    key_of<Bits> found[thread_items];
#pragma unroll
    for (int i = 0; i < thread_items; i++) {
        const int64_t rank = job.first + item_position(i), at = blockIdx.y * job.length + rank;
        const uint64_t word = words && rank < job.last ? words[at] : 0;
        indices[i] = int64_t(word & ((uint64_t(1) << format.index_bits) - 1));
        if (sizeof(Bits) < 8)
            found[i] = Bits(word >> format.index_bits);
        else if (!job.values || rank >= job.last)
            found[i] = 0;
        else
            found[i] =
                keys ? keys[at] : job.codec.key(job.row_data<Bits>(row)[indices[i] * job.in.step]);
    }
#pragma unroll
    for (int i = 0; i < thread_items; i++)
        if (job.first + item_position(i) < job.last)
            job.emit<Bits>(row, job.first + item_position(i), found[i], indices[i]);
}

// An output that can stand in for one of the sort's buffers, whose items have `bytes`, or NULL.
void *lent_output(const row_job &job, int bytes) {
    if (job.out.step != 1 || job.last - job.first != job.length)
        return nullptr;
    if (job.indices && bytes == sizeof *job.indices)
        return job.indices;
    return bytes == oar_dtype_size(job.dtype) ? job.values : nullptr;
}

word_format format_for(const oar_call *call, const row_job &job, int64_t batch) {
    const int bytes = oar_dtype_size(job.dtype);
    // Keys of 64 bits that are in a batch are found again by their indices.
    const bool indexed =
        job.indices || (bytes == 8 && batch > 1) || !oar_route(call, "rank.bare_keys", true);
    const int index_bits = indexed ? bit_width(job.length - 1) : 0;
    return {bytes == 8 ? 0 : 8 * bytes, index_bits, bit_width(batch - 1)};
}

int word_bytes(word_format format) {
    if (format.key_bits)
        return ceil_power((format.bits() + 7) / 8);
    return format.bits() ? 4 : 0;
}

int key_bytes(const row_job &job, word_format format) {
    return format.key_bits ? 0 : oar_dtype_size(job.dtype);
}

// Each array has two buffers, of which one may be an output. CUB's own scratch is under half a byte
// an element.
int64_t workspace_for(const oar_call *call, const row_job &job, int64_t batch) {
    const auto buffers_of = [&](int bytes) { return lent_output(job, bytes) ? bytes : 2 * bytes; };
    const word_format format = format_for(call, job, batch);
    const int each = buffers_of(word_bytes(format)) + buffers_of(key_bytes(job, format));
    return batch * job.length * each + batch * job.length / 2;
}

// A batch saves launches, and costs one more pass of the sort, over the 8 bits of its rows. Rows of
// `unbatched_length` fill the device alone. A batch's row and index fit 32 bits together.
constexpr int64_t unbatched_length = 1 << 21, most_batch_rows = 256, most_batch_elements = 1 << 24;

// The rows are spread evenly over the fewest batches that have room.
int64_t batch_rows(const oar_call *call, const row_job &job) {
    if (job.length >= unbatched_length)
        return 1;
    int64_t most = oar_min_i64(most_batch_rows, most_batch_elements / job.length);
    most = oar_min_i64(most, job.rows);
    while (most > 1 && workspace_for(call, job, most) > job.room)
        most--;
    return oar_ceil_div(job.rows, oar_ceil_div(job.rows, most));
}

// The two buffers of one array. The second is an output if one suits, and else follows the first.
template <typename T>
struct sort_memory {
    T *own = nullptr, *lent = nullptr;
    int64_t batch_size = 0;

    oar_status reserve(const oar_call *call, const row_job &job, int64_t count) {
        lent = static_cast<T *>(lent_output(job, sizeof(T)));
        batch_size = oar_round_up(count, 64);
        OAR_WORKSPACE(call, own, lent ? count : batch_size + count);
        return OAR_OK;
    }
    buffers<T> for_batch(int64_t start) const {
        return {own, lent ? lent + start : own ? own + batch_size : nullptr};
    }
};

template <typename Bits, typename Word>
oar_status sort_batches(const oar_call *call, const row_job &job, int64_t batch,
                        word_format format) {
    sort_memory<Word> word_memory;
    sort_memory<Bits> key_memory;
    if (format.bits() > 0)
        OAR_TRY(word_memory.reserve(call, job, batch * job.length));
    if (!format.key_bits)
        OAR_TRY(key_memory.reserve(call, job, batch * job.length));
    auto parts = shared_keys::parts::of_rows(call, batch, job.length);
    if (job.codec.sign && !format.index_bits)
        OAR_WORKSPACE(call, parts.tallies, parts.tally_count());
    radix_sorter sorter(call);
    for (int64_t first_row = 0; first_row < job.rows; first_row += batch) {
        const int64_t rows = oar_min_i64(batch, job.rows - first_row), count = rows * job.length;
        parts.first_row = first_row;
        parts.rows = rows;
        buffers<Word> words = word_memory.for_batch(first_row * job.length);
        buffers<Bits> keys = key_memory.for_batch(first_row * job.length);
        OAR_TRY(launch(call, make_words<Bits, Word>, parts.shape(), job, parts, format,
                       words.current, keys.current));
        if constexpr (sizeof(Bits) == 8)
            OAR_TRY(words.current ? sorter.sort(keys, words, count, 0, 64)
                                  : sorter.sort(keys, count, 0, 64));
        if (format.bits() > format.index_bits)
            OAR_TRY(sorter.sort(words, count, format.index_bits, format.bits()));
        const int64_t blocks = oar_ceil_div(job.last - job.first, block_threads * thread_items);
        OAR_TRY(launch(call, write_ranks<Bits, Word>, {blocks, block_threads, 0, rows}, job,
                       first_row, format, words.current, format.row_bits ? nullptr : keys.current));
        if (parts.tallies)
            OAR_TRY(shared_keys::restore(call, job, parts));
    }
    return OAR_OK;
}

} // namespace

int64_t radix_sort_cost(const oar_call *call, const row_job &job) {
    const int64_t batch = batch_rows(call, job);
    if (workspace_for(call, job, batch) > job.room)
        return no_plan;
    const word_format format = format_for(call, job, batch);
    const int64_t passes = oar_dtype_size(job.dtype) + (batch > 1);
    const int64_t bytes = word_bytes(format) + key_bytes(job, format);
    // By these factors, as on an H100, merging in pairs is level with this at [8, 151936] of bf16.
    const int64_t batch_launches = 7 + passes * 5 / 2;
    const int64_t moved =
        bytes * (1 + 2 * passes); // for the histogram, and in and out of each pass
    return oar_ceil_div(job.rows, batch) * batch_launches * launch_cost(call) +
           sweep_cost(call, job) * (8 + moved / 3);
}

oar_status sort_by_radix(const oar_call *call, const row_job &job) {
    const int64_t batch = batch_rows(call, job);
    const word_format format = format_for(call, job, batch);
    return for_width(job.dtype, [&](auto bits) {
        using Bits = decltype(bits);
        if constexpr (sizeof bits == 1)
            if (word_bytes(format) == 1)
                return sort_batches<Bits, uint8_t>(call, job, batch, format);
        if constexpr (sizeof bits <= 2)
            if (word_bytes(format) == 2)
                return sort_batches<Bits, uint16_t>(call, job, batch, format);
        if constexpr (sizeof bits <= 4)
            if (word_bytes(format) == 8)
                return sort_batches<Bits, uint64_t>(call, job, batch, format);
        return sort_batches<Bits, uint32_t>(call, job, batch, format);
    });
}

} // namespace gpu::rank
