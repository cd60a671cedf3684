/* Drivers for the string objects and the parser of json-c. */
#include "driver.h"
#include "json_object.h"
#include "json_tokener.h"

static intptr_t drive_equal(void) {
  struct json_object *left = json_object_new_string(symbolic_string());
  struct json_object *right = json_object_new_string(symbolic_string());
  return json_object_equal(left, right);
}

static intptr_t drive_new_string(void) {
  return json_object_get_string_len(json_object_new_string(symbolic_string()));
}

static intptr_t drive_to_json_string(void) {
  size_t length;
  struct json_object *string = json_object_new_string(symbolic_string());
  json_object_to_json_string_length(string, JSON_C_TO_STRING_PLAIN, &length);
  return length;
}

static intptr_t drive_tokener_parse(void) {
  return json_object_get_type(json_tokener_parse(symbolic_string()));
}
