//! The library functions that a fragment calls for real. Every other one is a stub.
//!
//! None of these touches anything but the process's memory, and none calls back into the program.

const MEMORY: &str = "malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign \
    memcpy memmove memset memcmp memchr memrchr rawmemchr memmem mempcpy memccpy bcopy bzero bcmp \
    explicit_bzero errno_location setjmp sigsetjmp longjmp siglongjmp";

const TEXT: &str = "strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strcpy strncpy \
    stpcpy stpncpy strcat strncat strlcpy strlcat strdup strndup strchr strchrnul strrchr index \
    rindex strspn strcspn strpbrk strstr strcasestr strtok strtok_r strsep sprintf snprintf \
    vsprintf vsnprintf sscanf vsscanf ctype_b_loc ctype_tolower_loc ctype_toupper_loc tolower \
    toupper toascii isascii isalnum isalpha isblank iscntrl isdigit isgraph islower isprint \
    ispunct isspace isupper isxdigit localeconv";

const NUMBERS: &str = "atoi atol atoll atof strtol strtoll strtoul strtoull strtoimax strtoumax \
    strtof strtod strtold abs labs llabs div ldiv lldiv ffs ffsl ffsll htonl htons ntohl ntohs \
    klee_assume";

/// Each also with `f` and `l` at its end.
const MATHS: &str = "sqrt cbrt fmod remainder fma fmin fmax floor ceil trunc round lround llround \
    rint lrint llrint nearbyint fabs copysign frexp ldexp scalbn modf sin cos tan asin acos atan \
    atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p pow hypot erf \
    erfc lgamma tgamma isnan isinf finite fpclassify signbit";

/// What it takes to throw and to catch in C++. These are without their leading underscores too.
const EXCEPTIONS: &str = "cxa_allocate_exception cxa_free_exception cxa_throw cxa_rethrow cxa_begin_catch \
    cxa_end_catch cxa_get_exception_ptr";

/// The classes of `<stdexcept>`, as the symbols of their members begin.
const EXCEPTION_CLASSES: &str = "ZNSt9exception ZNSt11logic_error ZNSt12domain_error ZNSt16invalid_argument \
    ZNSt12length_error ZNSt12out_of_range ZNSt13runtime_error ZNSt11range_error ZNSt14overflow_error \
    ZNSt15underflow_error";

const EXITS: &str = "exit _exit _Exit quick_exit";
const FAILURES: &str = "abort __assert_fail klee_abort klee_assert_fail klee_report_error";

/// Whether a list of names, with blanks between them, has this one.
pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == name)
}

/// Whether the function only computes. glibc's other names for it count too.
pub fn is_pure(name: &str) -> bool {
    let name = name.trim_start_matches('_');
    let name = (["isoc99_", "isoc23_"].iter())
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let name = name.strip_suffix("_chk").unwrap_or(name);
    [MEMORY, TEXT, NUMBERS, MATHS, EXCEPTIONS]
        .iter()
        .any(|list| is_listed(list, name))
        || (name.strip_suffix(['f', 'l'])).is_some_and(|name| is_listed(MATHS, name))
        || (EXCEPTION_CLASSES.split_ascii_whitespace()).any(|class| name.starts_with(class))
}

/// Whether the function ends the process with the status that it is given.
pub fn is_exit(name: &str) -> bool {
    is_listed(EXITS, name)
}

/// Whether the function ends the process and does no more, by an exit or with a bug.
pub fn is_ending(name: &str) -> bool {
    is_exit(name) || is_listed(FAILURES, name)
}
