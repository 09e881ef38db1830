// `oarlock devices` and `oarlock kernels`.
#include "check/draw.h"
#include "cli.h"

#include <stdio.h>

static void print_kind(int32_t kind, const oar_kind_info *info) {
    int32_t count = 0;
    if (oar_device_count(kind, &count) != OAR_OK)
        printf("  %-12s none: %s\n", info->name, oar_last_error());
    else if (count == 0)
        printf("  %-12s none: its runtime reports no device\n", info->name);
    for (oar_place place = {kind, 0}; place.index < count; place.index++) {
        char text[256];
        bool described = oar_device_describe(place, text, sizeof text) == OAR_OK;
        printf("  %-12s %s\n", oar_place_format(place).text, described ? text : oar_last_error());
    }
}

bool cli_devices(const cli_options *options) {
    oar_plugin_load_bundled();
    puts("devices:");
    oar_kind_info info;
    for (int32_t kind = 0; oar_kind_at(kind, &info); kind++)
        print_kind(kind, &info);

    oar_plugin_info plugin;
    puts(oar_plugin_at(0, &plugin) ? "plug-ins:" : "plug-ins: none");
    for (int32_t i = 0; oar_plugin_at(i, &plugin); i++) {
        printf("  %-12s %s\n", plugin.name ? plugin.name : "?",
               plugin.path ? plugin.path : "built in");
        if (plugin.rejected)
            printf("  %-12s rejected: %s\n", "", plugin.rejected);
    }
    return true;
}

static void print_dtypes(uint32_t dtypes) {
    static const struct {
        uint32_t dtypes;
        const char *name;
    } groups[] = {
        {OAR_DTYPES_ALL, "all"}, {OAR_DTYPES_INTEGER, "integers"}, {OAR_DTYPES_FLOAT, "floats"}};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        if ((dtypes & groups[i].dtypes) == groups[i].dtypes) {
            printf(" %s", groups[i].name);
            dtypes &= ~groups[i].dtypes;
        }
    }
    for (oar_dtype dtype = OAR_BOOL; dtype < OAR_DTYPE_COUNT; dtype++)
        if (dtypes & OAR_DTYPE(dtype))
            printf(" %s", oar_dtype_name(dtype));
}

static void print_strided(const oar_op *op, uint32_t strided) {
    const char *label = "; strided:";
    for (int32_t i = 0; i < op->param_count; i++) {
        oar_arg_kind kind = op->params[i].kind;
        bool tensor = kind == OAR_ARG_TENSOR || kind == OAR_ARG_TENSORS || kind == OAR_ARG_OUTPUT;
        if (tensor && strided >> i & 1) {
            printf("%s %s", label, op->params[i].name);
            label = "";
        }
    }
}

static void print_op(const oar_op *op) {
    int32_t first_output = op->param_count - op->output_count;
    printf("%s(", op->name);
    for (int32_t i = 0; i < op->param_count; i++)
        printf("%s%s", i == first_output ? ") -> " : i ? ", " : "", op->params[i].name);
    putchar('\n');
    oar_kernel_info kernel;
    for (int32_t i = 0; oar_kernel_at(op, i, &kernel); i++) {
        printf("  %-8s %s from %s, priority %d; dtypes:", kernel.device_kind, kernel.name,
               kernel.plugin, kernel.priority);
        print_dtypes(kernel.dtypes & oar_op_dtypes(op));
        print_strided(op, kernel.strided);
        putchar('\n');
    }
}

bool cli_kernels(const cli_options *options) {
    oar_plugin_load_bundled();
    const oar_op *op = NULL;
    for (int32_t i = 0; (op = cli_op_at(options, i)); i++)
        print_op(op);
    return true;
}
