// Reads the command line.
#include "cli.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: oarlock devices                    list devices and plug-ins\n"
    "       oarlock kernels [OP...]            list kernels\n"
    "       oarlock check [OPTION...] [OP...]  test kernels against the reference\n"
    "       oarlock bench [OPTION...] [OP...]  time kernels; OP `dispatch` times the call path\n"
    "       oarlock --help | --version\n"
    "\n"
    "check and bench:\n"
    "  --device PLACE    one device, such as cpu or cuda:1 (default: all)\n"
    "  --isa NAME        the CPU's instruction set (default: check all, time the best)\n"
    "  --threads N       CPU threads (default: check several counts, time with all)\n"
    "  --routes LIST     force routes, as in +copy.weave,-rank.radix (default: check at random)\n"
    "check:\n"
    "  --seed N          of the random cases (default: 1)\n"
    "  --cases N         cases for each operator and dtype (default: 40)\n"
    "  --case N          only the case of that number, to replay a failure\n"
    "  --dtype NAME      only this dtype of the kernel's key, such as float32\n"
    "  --max-elements N  the size of the largest cases (default: 262144)\n"
    "bench:\n"
    "  --workload TEXT   only workloads with TEXT in their names\n"
    "  --each-route      also time each workload with each choice of route reversed\n"
    "  --milliseconds N  the time spent on each measurement (default: 100)\n";

static const struct option known_options[] = {{"device", required_argument, NULL, 'd'},
                                              {"isa", required_argument, NULL, 'i'},
                                              {"threads", required_argument, NULL, 't'},
                                              {"seed", required_argument, NULL, 's'},
                                              {"cases", required_argument, NULL, 'n'},
                                              {"case", required_argument, NULL, 'c'},
                                              {"dtype", required_argument, NULL, 'y'},
                                              {"max-elements", required_argument, NULL, 'e'},
                                              {"workload", required_argument, NULL, 'w'},
                                              {"milliseconds", required_argument, NULL, 'm'},
                                              {"routes", required_argument, NULL, 'r'},
                                              {"each-route", no_argument, NULL, 'a'},
                                              {"help", no_argument, NULL, 'h'},
                                              {"version", no_argument, NULL, 'V'},
                                              {0}};

static const struct command {
    const char *name;
    bool (*run)(const cli_options *options);
    const char *options; // the letters of those that it takes
    bool takes_ops;
} commands[] = {{"devices", cli_devices, "", false},
                {"kernels", cli_kernels, "", true},
                {"check", cli_check, "ditrsncye", true},
                {"bench", cli_bench, "ditrwam", true}};

static int64_t read_number(const char *option, int64_t least, int64_t most) {
    char *end = NULL;
    errno = 0;
    long long value = strtoll(optarg, &end, 10);
    if (errno || end == optarg || *end || value < least || value > most)
        errx(EXIT_USAGE, "--%s takes a number from %lld to %lld, not '%s'", option,
             (long long)least, (long long)most, optarg);
    return value;
}

static oar_dtype read_dtype(void) {
    for (oar_dtype dtype = OAR_BOOL; dtype < OAR_DTYPE_COUNT; dtype++)
        if (strcmp(optarg, oar_dtype_name(dtype)) == 0)
            return dtype;
    errx(EXIT_USAGE, "--dtype takes a name such as uint8 or float32, not '%s'", optarg);
}

static oar_isa read_isa(void) {
    for (oar_isa isa = OAR_ISA_BASELINE; isa < OAR_ISA_COUNT; isa++)
        if (oar_cpu_runs(isa) && strcmp(optarg, oar_isa_name(isa)) == 0)
            return isa;
    errx(EXIT_USAGE, "--isa takes one from baseline up to %s on this machine, not '%s'",
         oar_isa_name(oar_cpu_isa()), optarg);
}

static void read_option(const struct option *option, cli_options *options) {
    const char *name = option->name;
    switch (option->val) {
    case 'd': options->device = optarg; break;
    case 'i': options->isa = read_isa(); break;
    case 't': options->threads = (int32_t)read_number(name, 1, OAR_MAX_THREADS); break;
    case 's': options->seed = (uint64_t)read_number(name, 0, INT64_MAX); break;
    case 'n': options->cases = read_number(name, 1, INT32_MAX); break;
    case 'c': options->only_case = read_number(name, 0, INT32_MAX); break;
    case 'y': options->dtype = read_dtype(); break;
    case 'e': options->max_elements = read_number(name, 32, (int64_t)1 << 36); break;
    case 'r': options->routes = optarg; break;
    case 'a': options->each_route = true; break;
    case 'w': options->workload = optarg; break;
    default: options->milliseconds = read_number(name, 1, 3600000);
    }
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    errx(EXIT_USAGE, "no command '%s'; see oarlock --help", name);
}

static int finish(bool succeeded) {
    if (fflush(stdout) != 0 || ferror(stdout))
        errx(EXIT_FAILURE, "cannot write the output");
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    // A kernel under test may crash, and what was printed until then should not be lost.
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct command *command = argc > 1 && argv[1][0] != '-' ? find_command(argv[1]) : NULL;
    cli_options options = {
        .seed = 1, .cases = 40, .only_case = -1, .max_elements = 1 << 18, .milliseconds = 100};
    int letter = 0, index = 0;
    while ((letter = getopt_long(argc, argv, "h", known_options, &index)) != -1) {
        if (letter == 'h')
            return finish(fputs(usage, stdout) >= 0);
        if (letter == 'V')
            return finish(printf("oarlock %s\n", oar_version()) > 0);
        if (letter == '?' || !command)
            errx(EXIT_USAGE, "give a command and then its options; see oarlock --help");
        if (!strchr(command->options, letter))
            errx(EXIT_USAGE, "%s does not take --%s", command->name, known_options[index].name);
        read_option(&known_options[index], &options);
    }
    if (!command) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    options.op_names = argv + optind + 1;
    options.op_count = argc - optind - 1;
    if (options.op_count > 0 && !command->takes_ops)
        errx(EXIT_USAGE, "%s takes no argument, but got '%s'", command->name, options.op_names[0]);
    return finish(command->run(&options));
}
