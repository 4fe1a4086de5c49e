// The option table can be read and used from C alone, and buffers follow the header's rules.

#include "check.h"

#define EACH(item, list, size)                                                                     \
    for (const char *item = list; item < list + size; item += strlen(item) + 1)

static void every_machine_fits_with_its_defaults(void) {
    problem p = make_problem(20, 2, 2);
    char machines[1024], options[1024], text[256];
    size_t machines_size, options_size, size, fitted = 0;
    OK(mercer_machine_names(machines, sizeof machines, &machines_size));
    EACH (machine, machines, machines_size) {
        mercer_params *params = PARAMS(machine);
        OK(mercer_option_names(machine, options, sizeof options, &options_size));
        EACH (option, options, options_size) {
            char fallback[256];
            OK(mercer_option_describe(option, "default", fallback, sizeof fallback, &size));
            OK(mercer_params_option(params, option, text, sizeof text, NULL));
            CHECK(strcmp(text, fallback) == 0);
        }
        OK(mercer_machine_task(machine, text, sizeof text, NULL));
        mercer_model *model = fit(params, p.data, strcmp(text, "unsupervised") ? p.y : NULL);
        OK(mercer_model_classes(model, NULL, 0, &size));
        CHECK(size == (strcmp(text, "classification") ? 0 : 2));
        OK(mercer_model_machine(model, text, sizeof text, NULL));
        CHECK(strcmp(text, machine) == 0);
        mercer_model_free(model);
        fitted++;
    }
    CHECK(fitted >= 9);
    free_problem(p);
}

static void options_describe_themselves(void) {
    char text[256];
    size_t size, all, some;
    OK(mercer_option_names(NULL, NULL, 0, &all));
    OK(mercer_option_names("one-class", NULL, 0, &some));
    CHECK(0 < some && some < all);
    OK(mercer_option_describe("scale", "choices", text, sizeof text, &size));
    const char scales[] = "none\0range\0standard\0sample\0max-abs\0min-max";
    CHECK(size == sizeof scales && memcmp(text, scales, size) == 0);
    OK(mercer_option_describe("degree", "type", text, sizeof text, NULL));
    CHECK(strcmp(text, "integer") == 0);
    OK(mercer_option_describe("gamma", "default", text, sizeof text, &size));
    CHECK(size == 0 && text[0] == 0);
    FAILS(mercer_option_describe("C", "halp", text, sizeof text, NULL), INVALID_ARGUMENT, "`help`");
}

static void bad_options_change_nothing(void) {
    mercer_params *params;
    FAILS(mercer_params_new("c-svm", &params), INVALID_OPTION, "did you mean `c-svc`");
    params = PARAMS("c-svc", "C", "4");
    FAILS(mercer_params_set_f64(params, "gama", 1), INVALID_OPTION, "did you mean `gamma`");
    FAILS(mercer_params_set_f64(params, "nu", 0.5), INVALID_OPTION, "nu-svc");
    FAILS(mercer_params_set_f64(params, "C", NAN), INVALID_OPTION, "above 0");
    FAILS(mercer_params_set_f64(params, "degree", 2.5), INVALID_OPTION, "whole number");
    FAILS(mercer_params_set_str(params, "C", "\xff"), INVALID_ARGUMENT, "`value` is not UTF-8");
    FAILS(mercer_params_set_class_weight(params, 1, -1), INVALID_OPTION, "0 or more");
    char text[8];
    FAILS(mercer_params_option(params, "cost", text, sizeof text, NULL), INVALID_OPTION, "`C`");
    OK(mercer_params_option(params, "C", text, sizeof text, NULL));
    CHECK(strcmp(text, "4") == 0);
    mercer_params_free(params);
}

static void a_short_buffer_is_left_alone(void) {
    char text[sizeof "regression"] = "untouched";
    size_t size = 0;
    FAILS(mercer_machine_task("nu-svr", text, sizeof text - 1, &size), BUFFER_TOO_SMALL,
          "11 items");
    CHECK(size == sizeof text && strcmp(text, "untouched") == 0);
    FAILS(mercer_machine_task("nu-svr", NULL, sizeof text, &size), INVALID_ARGUMENT,
          "`out` is NULL");
    OK(mercer_machine_task("nu-svr", text, sizeof text, NULL));
    CHECK(strcmp(text, "regression") == 0);
}

int main(void) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", MERCER_VERSION_MAJOR, MERCER_VERSION_MINOR,
             MERCER_VERSION_PATCH);
    CHECK(strcmp(mercer_version(), version) == 0);
    CHECK(strcmp(mercer_last_error(), "") == 0);

    every_machine_fits_with_its_defaults();
    options_describe_themselves();
    bad_options_change_nothing();
    a_short_buffer_is_left_alone();
}
