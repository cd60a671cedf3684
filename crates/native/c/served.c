/* Runs the case that the server was asked for. This file follows server.c and cases.c. */

/* A library has none, and no case that would call it. */
WEAK int __lodestone_entry_point(int argc, char **argv, char **envp) {
  (void)argc, (void)argv, (void)envp;
  DIVERGE("the program has no entry point");
}

/* A fragment ends in here, before any constructor of the program has run. */
__attribute__((constructor(102))) static void run_requested_case(void) {
  const struct lodestone_case *chosen = __start_lodestone_cases;
  while (chosen->number != (uintptr_t)request.case_number)
    chosen++;
  run_case(chosen);
}
