#pragma once

#include <sys/types.h>

#if __SIZEOF_LONG__ == 8
struct stat {
  dev_t st_dev;
  unsigned long st_ino, st_nlink;
  mode_t st_mode;
  uid_t st_uid;
  gid_t st_gid;
  dev_t st_rdev;
  off_t st_size;
  long st_blksize, st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  long reserved[3];
};
#define stat64 stat
#else
struct stat {
  dev_t st_dev;
  unsigned padding;
  unsigned long st_ino;
  mode_t st_mode;
  unsigned st_nlink;
  uid_t st_uid;
  gid_t st_gid;
  dev_t st_rdev;
  unsigned more_padding;
  off_t st_size;
  long st_blksize, st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  long reserved[2];
};
struct stat64 {
  dev_t st_dev;
  unsigned padding;
  unsigned long short_ino;
  mode_t st_mode;
  unsigned st_nlink;
  uid_t st_uid;
  gid_t st_gid;
  dev_t st_rdev;
  unsigned more_padding;
  off64_t st_size;
  long st_blksize;
  int64_t st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  uint64_t st_ino;
};
#endif

#define S_IFSOCK 0140000
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define S_IFREG 0100000
#define S_IFLNK 0120000

#define S_ISFIFO(mode) (((mode) & S_IFMT) == S_IFIFO)
#define S_ISCHR(mode) (((mode) & S_IFMT) == S_IFCHR)
#define S_ISDIR(mode) (((mode) & S_IFMT) == S_IFDIR)
#define S_ISREG(mode) (((mode) & S_IFMT) == S_IFREG)
#define S_ISLNK(mode) (((mode) & S_IFMT) == S_IFLNK)

#define S_IRUSR 0400
#define S_IWUSR 0200
#define S_IXUSR 0100

int mkdir(const char *path, mode_t mode);
