#include "check.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

static void describe(int result, const struct stat *status) {
  if (result < 0)
    printf("error %d\n", errno);
  else if (S_ISDIR(status->st_mode))
    printf("%o\n", status->st_mode);
  else
    printf("%o %ld %ld\n", status->st_mode, (long)status->st_nlink, (long)status->st_size);
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void list(DIR *folder) {
  char names[16][16];
  size_t count = 0;
  SUCCEEDS(folder);
  if (!folder)
    return;
  for (struct dirent64 *entry; (entry = readdir64(folder));)
    strcpy(names[count++], entry->d_name);
  qsort(names, count, sizeof *names, compare_names);
  for (size_t i = 0; i < count; i++)
    TEXT(names[i]);
  closedir(folder);
}

static const char *random_path(void) {
  return PICK("a", "a", "b", "b", "c", "c", "a/b", "a/c", "b/a", "./a", "a/../b", "a//c", "", ".");
}

/* Random calls on a few names, which become files, folders and links in turn. */
static void shuffle(const char *home) {
  const char *path = random_path();
  const char *other = random_path();
  char text[PATH_MAX] = "";
  struct stat status;
  int descriptor;
  printf("'%s' '%s' ", path, other);
  switch (below(15)) {
  case 0: {
    int flags[] = {O_RDONLY, O_WRONLY | O_CREAT, O_RDWR | O_CREAT | O_EXCL, O_WRONLY | O_TRUNC, O_DIRECTORY, O_NOFOLLOW};
    SHOW((descriptor = open(path, flags[below(COUNT(flags))], 0666)) < 0 ? -1 : close(descriptor));
    break;
  }
  case 1: SHOW((descriptor = creat(path, 0640)) < 0 ? -1 : close(descriptor)); break;
  case 2:
  case 3: SHOW(mkdir(path, 0777)); break;
  case 4: SHOW(rmdir(path)); break;
  case 5: SHOW(unlink(path)); break;
  case 6: SHOW(remove(path)); break;
  case 7: SHOW(rename(path, other)); break;
  case 8: SHOW(link(path, other)); break;
  case 9: SHOW(symlink(strchr(path, '.') ? "c" : path, other)); break;
  case 10: SHOW(readlink(path, text, 2)); break;
  case 11: SHOW(truncate(path, below(9))); break;
  case 12: SHOW(access(path, (int)below(8))); break;
  case 13: TEXT(realpath(path, text) ? text + strlen(home) : strerror(errno)); break;
  default: list(opendir(path));
  }
  describe(stat(path, &status), &status);
  describe(lstat(other, &status), &status);
}

static void relative(void) {
  struct stat status;
  struct stat64 wide;
  char text[8] = "";
  SHOW(mkdirat(AT_FDCWD, "folder/", 0755));
  int folder = open("folder", O_RDONLY), file = openat(folder, "file", O_CREAT | O_RDWR, 0600);
  SHOW(openat(folder, "new/", O_CREAT | O_RDWR, 0600));
  SHOW(openat(file, "x", O_RDONLY));
  SHOW(openat(99, "x", O_RDONLY));
  SHOW(symlinkat("file", folder, "link"));
  SHOW(readlinkat(folder, "link", text, sizeof text));
  SHOW(linkat(folder, "link", folder, "twin", AT_SYMLINK_FOLLOW));
  SHOW(renameat(folder, "twin", folder, "other"));
  SHOW(renameat2(folder, "other", folder, "link", RENAME_NOREPLACE));
  describe(fstatat(folder, "link", &status, 0), &status);
  SHOW(unlinkat(folder, "other", 0));
  SHOW(faccessat(folder, "file", X_OK, 0));
  SHOW(truncate64("folder/file", 3));
  SHOW(stat64("folder/link", &wide) + wide.st_size);
  SHOW(lstat64("folder/link", &wide) + wide.st_size);
  SHOW(fstat64(file, &wide) + wide.st_size);
  SHOW(fstatat64(folder, "file/", &wide, 0));
  SHOW(pathconf("folder", _PC_NAME_MAX) + fpathconf(file, _PC_PATH_MAX));

  DIR *listing = fdopendir(dup(folder));
  readdir(listing);
  long second = telldir(listing);
  SHOW(fcntl(dirfd(listing), F_GETFL) & O_ACCMODE);
  char *name = strdup(readdir(listing)->d_name);
  seekdir(listing, second);
  SHOW(strcmp(name, readdir(listing)->d_name));
  rewinddir(listing);
  list(listing);

  SHOW(fchdir(folder));
  TEXT(basename(get_current_dir_name()));
  TEXT(basename(canonicalize_file_name("link")));
  SUCCEEDS(getcwd(text, 2));
  SHOW(chdir("file"));

  SHOW(fchmodat(folder, "file", 0400, 0));
  SHOW(open("file", O_WRONLY));
  SHOW(fchmod(file, 0200));
  SHOW(open("file", O_RDONLY));
  SHOW(lchmod("file", 0644));
  SHOW(chmod(".", 0500));
  SHOW(unlink("file"));
  SHOW(mkdir("new", 0777));
  SHOW(chmod(".", 0700));
  SHOW(chmod("/dev/null", 0));
  SHOW(mkdir("/dev", 0777));
  SHOW(chown("file", 0, -1));
  SHOW(lchown("link", getuid(), getgid()) + fchown(file, -1, -1) + fchownat(folder, "file", -1, -1, 0));

#define TIMES(call) SHOW(call); fstat(file, &status); printf("%ld %ld %ld\n", (long)status.st_atime, (long)status.st_mtime, status.st_mtim.tv_nsec)
  TIMES(utime("file", &(struct utimbuf){1, 2}));
  TIMES(utimes("file", (struct timeval[]){{3, 0}, {4, 5}}));
  TIMES(futimes(file, (struct timeval[]){{5, 0}, {6, 1000000}}));
  TIMES(futimesat(folder, "link", (struct timeval[]){{7, 0}, {8, 0}}));
  TIMES(futimens(file, (struct timespec[]){{9, UTIME_OMIT}, {10, 11}}));
  TIMES(utimensat(folder, "file", (struct timespec[]){{12, 0}, {13, -1}}, 0));

  SHOW(umask(077));
  describe(fstat(mkstemp((char[]){"aXXXXXX"}), &status), &status);
  SHOW(fcntl(mkostemp((char[]){"aXXXXXX"}, O_CLOEXEC), F_GETFD));
  SHOW(mkstemps((char[]){"XXXXXX.c"}, 1));
  describe(stat(mkdtemp((char[]){"aXXXXXX"}), &status), &status);
}

int main(void) {
  drop_privileges();
  umask(022);
  chmod(".", 0755);
  char *home = getcwd(NULL, 0);
  REPEAT(1500) shuffle(home);
  relative();
}
