/* The names of hosts and services. There is no name server: a name is `localhost`, a number, or the symbolic peer's. */
#include <sockets.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AI_PASSIVE = 1, AI_NUMERICHOST = 4 };
enum { EAI_NONAME = -2, EAI_FAMILY = -6, EAI_SERVICE = -8, EAI_OVERFLOW = -12 };

int inet_pton(int family, const char *text, void *address);
const char *inet_ntop(int family, const void *address, char *text, unsigned size);

struct addrinfo {
  int flags, family, type, protocol;
  unsigned size;
  struct address *address;
  char *name;
  struct addrinfo *next;
};

/* The host as a number in this family, or null. A native replay has the same rules. */
static const char *as_number(const char *host, int family, int flags) {
  if (!host)
    return family == AF_INET ? (flags & AI_PASSIVE ? "0.0.0.0" : "127.0.0.1") : flags & AI_PASSIVE ? "::" : "::1";
  if (strchr(host, ':') || !host[strspn(host, "0123456789.")] || (flags & AI_NUMERICHOST))
    return host;
  if (strcmp(host, "localhost") == 0)
    return family == AF_INET ? "127.0.0.1" : "::1";
  if (__lodestone_environment.has_peers)
    return family == AF_INET ? "192.0.2.1" : NULL;
  __lodestone_assumption(OF_NETWORK, "a host's name, taken to be unknown", NULL);
  return NULL;
}

static long port_of(const char *service) {
  static const struct {
    char name[8];
    int port;
  } known[] = {{"ftp", 21}, {"ssh", 22}, {"telnet", 23}, {"smtp", 25}, {"domain", 53}, {"http", 80}, {"ntp", 123}, {"https", 443}};
  if (!service || !service[strspn(service, "0123456789")])
    return service ? strtol(service, NULL, 10) & 0xffff : 0;
  for (size_t i = 0; i < COUNT(known); i++)
    if (strcmp(service, known[i].name) == 0)
      return known[i].port;
  __lodestone_assumption(OF_NETWORK, "a service's name, taken to be unknown", NULL);
  return -1;
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **results) {
  enum { TCP = 6, UDP = 17 };
  static const struct addrinfo no_hints;
  hints = hints ? hints : &no_hints;
  long port = port_of(service);
  if ((!host && !service) || port < 0)
    return port < 0 ? EAI_SERVICE : EAI_NONAME;
  struct addrinfo **link = results;
  for (int family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
    struct address address = {(uint16_t)family, {(unsigned char)(port >> 8), (unsigned char)port}, family == AF_INET ? 16 : 28};
    const char *number = hints->family == AF_UNSPEC || hints->family == family ? as_number(host, family, hints->flags) : NULL;
    if (!number || inet_pton(family, number, address.rest + (family == AF_INET ? 2 : 6)) != 1)
      continue;
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
      if (hints->type != 0 && hints->type != type)
        continue;
      *link = malloc(sizeof **link + sizeof address);
      **link = (struct addrinfo){hints->flags, family, type, type == SOCK_STREAM ? TCP : UDP, address.size, (struct address *)(*link + 1), NULL, NULL};
      *(*link)->address = address;
      link = &(*link)->next;
    }
  }
  return link == results ? EAI_NONAME : 0;
}

void freeaddrinfo(struct addrinfo *list) {
  for (struct addrinfo *next; list; list = next) {
    next = list->next;
    free(list);
  }
}

const char *gai_strerror(int error) {
  return error == EAI_NONAME    ? "Name or service not known"
         : error == EAI_SERVICE ? "Servname not supported for ai_socktype"
         : error == EAI_FAMILY  ? "ai_family not supported"
                                : "Unknown error";
}

/* No address has a name, so the answer is always in numbers. */
int getnameinfo(const struct address *address, unsigned size, char *host, unsigned host_size, char *service, unsigned service_size, int flags) {
  enum { NAME_REQUIRED = 8 };
  if (address->family != AF_INET && address->family != AF_INET6)
    return EAI_FAMILY;
  if (flags & NAME_REQUIRED)
    return EAI_NONAME;
  if (host && !inet_ntop(address->family, address->rest + (address->family == AF_INET ? 2 : 6), host, host_size))
    return EAI_OVERFLOW;
  int port = address->rest[0] << 8 | address->rest[1];
  return service && (unsigned)snprintf(service, service_size, "%d", port) >= service_size ? EAI_OVERFLOW : 0;
}

struct hostent {
  const char *name;
  char **aliases;
  int family, size;
  unsigned char **addresses;
};

struct hostent *gethostbyname(const char *host) {
  static unsigned char address[4];
  static unsigned char *addresses[] = {address, NULL};
  static struct hostent entry = {NULL, (char **)addresses + 1, AF_INET, sizeof address, addresses};
  const char *number = as_number(host, AF_INET, 0);
  entry.name = host;
  return number && inet_pton(AF_INET, number, address) == 1 ? &entry : NULL;
}
