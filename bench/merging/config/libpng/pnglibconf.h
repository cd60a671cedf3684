/* The default configuration, which libpng ships. */
#include "scripts/pnglibconf.h.prebuilt"
