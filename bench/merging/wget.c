/* Drivers for the URLs, file names and HTML of GNU Wget. */
#include "wget.h"

#include "driver.h"
#include "html-parse.h"
#include "url.h"
#include "utils.h"

/* Wget defines these beside its own main. */
struct options opt;
struct iri dummy_iri;

static intptr_t drive_url_has_scheme(void) { return url_has_scheme(symbolic_string()); }

static intptr_t drive_has_html_suffix(void) { return has_html_suffix_p(symbolic_string()); }

static intptr_t drive_match_tail(void) {
  const char *name = symbolic_string();
  const char *tail = symbolic_string();
  return match_tail(name, tail, false);
}

static intptr_t drive_strdup_lower(void) { return *xstrdup_lower(symbolic_string()); }

static intptr_t drive_url_parse(void) {
  int error;
  struct url *url = url_parse(symbolic_string(), &error, NULL, true);
  return url ? url->port : -error;
}

static void count_attributes(struct taginfo *tag, void *count) { *(int *)count += tag->nattrs; }

static intptr_t drive_map_html_tags(void) {
  size_t size = symbolic_length();
  int count = 0;
  map_html_tags(symbolic_bytes(size), size, count_attributes, &count, MHT_TRIM_VALUES, NULL, NULL);
  return count;
}
