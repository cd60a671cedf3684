/* Decodes a packet: a magic number, a length, a name and a checksum. One bound is off by one. */
#include <klee/klee.h>
#include <stdlib.h>
#include <string.h>

#define NAME_SIZE 8

static char *decode_name(const unsigned char *packet) {
  if (packet[0] != 'L' || packet[1] != 'S')
    return NULL;
  size_t length = packet[2];
  if (length > NAME_SIZE)
    return NULL;

  unsigned char checksum = 0;
  for (size_t i = 0; i < length; i++)
    checksum = checksum * 31 + packet[3 + i];
  if (checksum != packet[3 + length] || checksum != 0x5a)
    return NULL;

  char *name = malloc(NAME_SIZE);
  memcpy(name, packet + 3, length);
  name[length] = '\0';
  return name;
}

int main(void) {
  unsigned char packet[12];
  klee_make_symbolic(packet, sizeof packet, "packet");
  char *name = decode_name(packet);
  int rejected = name == NULL;
  free(name);
  return rejected;
}
