// Errors, in both directions. R leaves a function by longjmp, which must never cross Rust's frames.
// So a jump out of a callback is caught, the library is told to stop, and then the jump goes on.

#include "glue.h"

#include <setjmp.h>

// Callbacks run only on R's thread, and no R code runs while a jump is held. One of each therefore
// serves even when a callback itself calls Mercer.
static SEXP continuation;
static bool is_holding_jump;

void init_errors(void) {
    continuation = R_MakeUnwindCont();
    R_PreserveObject(continuation);
}

static void come_back(void *place, Rboolean jumped) {
    if (jumped) longjmp(*(jmp_buf *)place, 1);
}

int32_t shield(SEXP (*work)(void *), void *arguments) {
    jmp_buf place;
    if (is_holding_jump) return MERCER_ERROR_CANCELLED;
    if (setjmp(place)) {
        is_holding_jump = true;
        return MERCER_ERROR_CANCELLED;
    }
    R_UnwindProtect(work, arguments, come_back, &place, continuation);
    return MERCER_OK;
}

void check(mercer_status status) {
    if (is_holding_jump) {
        is_holding_jump = false;
        R_ContinueUnwind(continuation);
    }
    if (status == MERCER_OK) return;
    // Allocating may run a finalizer, whose call to the library may replace the message.
    char copy[2048];
    snprintf(copy, sizeof copy, "%s", mercer_last_error());
    SEXP message = PROTECT(r_texts(copy, strlen(copy) + 1));
    SEXP call = PROTECT(Rf_lang2(Rf_install("relay_error"), message));
    Rf_eval(call, R_FindNamespace(PROTECT(Rf_mkString("mercer"))));
    UNPROTECT(3);
}

typedef struct {
    SEXP function;
    double figures[4];
    bool cancels;
} report;

static SEXP deliver(void *arguments) {
    report *latest = arguments;
    R_CheckUserInterrupt();
    if (Rf_isNull(latest->function)) return R_NilValue;
    SEXP figures = PROTECT(r_doubles(latest->figures, 4));
    SEXP call = PROTECT(Rf_lang2(latest->function, figures));
    latest->cancels = Rf_asLogical(Rf_eval(call, R_GlobalEnv)) == TRUE;
    UNPROTECT(2);
    return R_NilValue;
}

int32_t observe(void *user, double fraction, double violation, uint64_t steps, double seconds) {
    report latest = {user, {fraction, violation, (double)steps, seconds}, false};
    return shield(deliver, &latest) != MERCER_OK || latest.cancels;
}
