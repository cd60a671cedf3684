#pragma once

#include <sys/types.h>

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2

#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

ssize_t read(int descriptor, void *buffer, size_t size);
ssize_t write(int descriptor, const void *buffer, size_t size);
ssize_t pread64(int descriptor, void *buffer, size_t size, off64_t offset);
off_t lseek(int descriptor, off_t offset, int whence);
off64_t lseek64(int descriptor, off64_t offset, int whence);
int close(int descriptor);
int dup2(int from, int to);
int isatty(int descriptor);
int unlink(const char *path);
int rmdir(const char *path);
ssize_t readlink(const char *path, char *buffer, size_t size);
char *getcwd(char *buffer, size_t size);
_Noreturn void _exit(int status);

extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int argc, char *const *argv, const char *letters);
