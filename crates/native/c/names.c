/* The wrappers that look up hosts. They ask no name server, and answer as the C runtime does. This file follows library.c. */
#include <netdb.h>

static const char *as_number(const char *host, int family, int flags) {
  if (!host || strchr(host, ':') || !host[strspn(host, "0123456789.")] || (flags & AI_NUMERICHOST))
    return host;
  if (strcmp(host, "localhost") == 0)
    return family == AF_INET ? "127.0.0.1" : "::1";
  return HAS_PEERS && family == AF_INET ? "192.0.2.1" : "";
}

/* glibc frees each entry by itself, so its lists can be cut and joined. */
WEAK int __lodestone_wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *given, struct addrinfo **results) {
  struct addrinfo **link = results;
  int error = EAI_NONAME;
  for (int family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
      int flags = given ? given->ai_flags : 0;
      struct addrinfo hints = {.ai_flags = (flags & AI_PASSIVE) | AI_NUMERICHOST, .ai_family = family, .ai_socktype = type};
      if (given && ((given->ai_family && given->ai_family != family) || (given->ai_socktype && given->ai_socktype != type)))
        continue;
      int answer = getaddrinfo(as_number(host, family, flags), service, &hints, link);
      link = answer == 0 ? &(*link)->ai_next : link;
      error = answer == EAI_SERVICE ? answer : error;
    }
  }
  return link == results ? error : 0;
}

WEAK struct hostent *__lodestone_wrap_gethostbyname(const char *host) {
  const char *number = as_number(host, AF_INET, 0);
  return *number ? gethostbyname(number) : NULL;
}

WEAK int __lodestone_wrap_getnameinfo(const struct sockaddr *address, socklen_t size, char *host, socklen_t host_size, char *service,
                                      socklen_t service_size, int flags) {
  return flags & NI_NAMEREQD ? EAI_NONAME : getnameinfo(address, size, host, host_size, service, service_size, NI_NUMERICHOST | NI_NUMERICSERV);
}
