/* What start-up leaves for the rest of the library. Files and streams set themselves up from it on first use, so a
 * program without input or output never links them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The fixed identity of the process, and the moment at which its clock starts: 2024-01-01 00:00 UTC. */
enum { PROCESS_ID = 4242, USER_ID = 1000, GROUP_ID = 1000, START_TIME = 1704067200 };

enum { FILE_DEVICE = 0x801, BLOCK_SIZE = 4096, SYMBOLIC_STDOUT_SIZE = 1024 };

/* The calls that --max-fail can make fail, in the order of their inputs. */
enum fallible { FAIL_READ, FAIL_WRITE, FAIL_CLOSE, FAIL_FTRUNCATE, FAIL_GETCWD, FALLIBLE_COUNT };

struct symbolic_file {
  char *contents;
  size_t size;
  mode_t mode;
};

struct symbolic_environment {
  /* The files A, B, ... */
  struct symbolic_file *files;
  unsigned file_count;
  /* All zero unless asked for. */
  struct symbolic_file input, output;
  /* Whether --sym-socket was given, and its size. */
  bool has_peers;
  unsigned peer_size;
  /* --sym-lengths: every size is only an upper bound. */
  bool lengths_vary;
  unsigned failures_left;
  /* The nth call of a kind fails if its countdown started at n. */
  int countdown[FALLIBLE_COUNT];
};

extern struct symbolic_environment __lodestone_environment;

/* Replaces the --sym-* options among the arguments by what they ask for. */
void __lodestone_expand_arguments(int *argc, char ***argv);

/* Set by the first stream that holds output back; exit calls it. */
extern int (*__lodestone_flush_streams)(void);
/* Whether a call of LLVMFuzzerTestOneInput is under way. */
extern bool __lodestone_is_in_harness;

/* Whether glibc might be holding back some of what has been shown from `stdout`. */
extern bool __lodestone_output_is_pending;

extern char **environ;
extern char *program_invocation_name, *program_invocation_short_name;

/* The time that a file gets when it changes. It moves only when the program sleeps. */
extern struct timespec __lodestone_now;
