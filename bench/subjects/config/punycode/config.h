/* The library's configure script writes this, and punycode.c needs nothing from it. */
