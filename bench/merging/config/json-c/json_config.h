/* Stands for the header that CMake writes. */
#define JSON_C_HAVE_INTTYPES_H 1
