/* The build copies the public headers into a folder of this name. */
#include "api/yajl_common.h"
