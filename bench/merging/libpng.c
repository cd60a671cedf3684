/* Drivers for the textual chunks of libpng. */
#include "pngpriv.h"

#include "driver.h"

/* The reader is told to ignore checksums, but still asks zlib for their initial value. */
uLong crc32(uLong checksum, const Bytef *bytes, uInt size) { return 0; }

static void reject(png_structp png, png_const_charp message) { exit(1); }

static void ignore(png_structp png, png_const_charp message) {}

static png_structp new_writer(void) {
  return png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, reject, ignore);
}

static intptr_t drive_check_keyword(void) {
  static png_byte keyword[80];
  png_structp png = new_writer();
  return png_check_keyword(png, symbolic_string(), keyword);
}

static intptr_t drive_set_text(void) {
  png_structp png = new_writer();
  png_infop info = png_create_info_struct(png);
  png_text text = {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Comment"};
  text.text = symbolic_string();
  png_set_text(png, info, &text, 1);
  return png_get_text(png, info, NULL, NULL);
}

static intptr_t drive_set_scal(void) {
  png_structp png = new_writer();
  png_infop info = png_create_info_struct(png);
  png_set_sCAL_s(png, info, PNG_SCALE_METER, symbolic_string(), "1.5");
  return png_get_valid(png, info, PNG_INFO_sCAL);
}

/* The file comes in the pieces in which libpng asks for it. */
static void read_piece(png_structp png, png_bytep into, size_t size) {
  const void ***next = png_get_io_ptr(png);
  memcpy(into, *(*next)++, size);
}

/* Reads the header of a one-pixel image with one tEXt chunk, of symbolic length and contents. */
static intptr_t drive_read_text(void) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, reject, ignore);
  png_infop info = png_create_info_struct(png);
  size_t size = symbolic_length();
  png_byte text_header[] = "\0\0\0\0tEXt";
  png_save_uint_32(text_header, size);
  const char *checksum = "\0\0\0\0";
  const void *pieces[] = {
      "\x89PNG\r\n\x1a\n",
      "\0\0\0\x0dIHDR", "\0\0\0\1\0\0\0\1\x08\0\0\0\0", checksum,
      text_header, symbolic_bytes(size), checksum,
      "\0\0\0\0IDAT",
  };
  const void **next = pieces;
  png_set_read_fn(png, &next, read_piece);
  png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
  png_read_info(png, info);
  return png_get_text(png, info, NULL, NULL);
}
