/* Decodes an image of 4 by 2 pixels whose data is N symbolic bytes with GIFLIB (Debian source package giflib). */
#include <gif_lib.h>
#include <klee/klee.h>

static const char header[] = "GIF89a\4\0\2\0\0\0\0,\0\0\0\0\4\0\2\0\0\2";
static unsigned char data[N];

static int read_bytes(GifFileType *file, GifByteType *bytes, int count) {
  static int position;
  int done = 0, start = sizeof header;
  for (; done < count && position < start + N; position++)
    bytes[done++] = position < start - 1 ? header[position] : position < start ? N : data[position - start];
  return done;
}

int main(void) {
  klee_make_symbolic(data, sizeof data, "data");
  GifFileType *file = DGifOpen(0, read_bytes, 0);
  GifRecordType type;
  GifPixelType pixels[8];
  DGifGetRecordType(file, &type);
  if (DGifGetImageDesc(file) == GIF_OK)
    DGifGetLine(file, pixels, sizeof pixels);
  DGifCloseFile(file, 0);
  return 0;
}
