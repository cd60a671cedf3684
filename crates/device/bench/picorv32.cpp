// The test bench around PicoRV32, as a shared library. Memory answers in the cycle after its look-ahead request, and a
// cycle's emission is the number of the design's signals' bits that changed in it.
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "Vpicorv32.h"
#include "Vpicorv32___024root.h"
#include "verilated.h"
#include "verilated_syms.h"

namespace {

enum Access : uint32_t { FETCH, LOAD, STORE };

struct Bus {
  void *memory;
  uint32_t (*access)(void *memory, Access kind, uint32_t address, uint32_t data, uint32_t mask);
};

#define CORE(signal) model.rootp->picorv32__DOT__##signal

// What only exists for a simulator's display would name the instruction, which no real chip does.
bool is_hardware(const std::string &name) {
  for (const char *mark : {"dbg_", "ascii", "q_insn_", "cached_", "next_insn_opcode", "count_", "clk"})
    if (name.find(mark) != std::string::npos)
      return false;
  return true;
}

// A context would otherwise start a thread for each core.
VerilatedContext *single_threaded(VerilatedContext &context) {
  context.threads(1);
  return &context;
}

class Bench {
public:
  Bench() : model(single_threaded(context), "") {
    const auto *base = reinterpret_cast<const char *>(model.rootp);
    std::vector<uint64_t> masks(sizeof *model.rootp / sizeof(uint64_t));
    for (const auto &scope : *context.scopeNameMap()) {
      if (!scope.second->varsp())
        continue;
      for (const auto &[name, signal] : *scope.second->varsp()) {
        const size_t offset = static_cast<const char *>(signal.datap()) - base;
        if (!signal.isParam() && offset < sizeof *model.rootp && is_hardware(name))
          std::memset(reinterpret_cast<char *>(masks.data()) + offset, 0xff, signal.totalSize());
      }
    }
    for (size_t i = 0; i < masks.size(); i++)
      if (masks[i])
        watched.push_back({base + i * sizeof(uint64_t), masks[i], 0});
  }

  // The model's scopes leave the thread's current context, which may be that of another bench.
  ~Bench() { Verilated::threadContextp(&context); }

  void start(const Bus &bus, const uint32_t *registers, uint32_t address, uint32_t cycle) {
    model.mem_ready = 1;
    model.resetn = 0;
    model.eval();
    for (int i = 0; i < 3; i++)
      tick(bus);
    for (int i = 0; i < 32; i++)
      CORE(cpuregs)[i] = registers[i];
    CORE(reg_pc) = CORE(reg_next_pc) = address;
    model.resetn = 1;
    model.eval();
    for (int i = 0; i < 8 && !CORE(launch_next_insn); i++)
      tick(bus);
    CORE(count_cycle) = cycle;
  }

  // Runs until the next instruction is launched or the core traps, and gives the number of cycles.
  uint32_t step(const Bus &bus, uint16_t *toggles, uint32_t room) {
    uint32_t cycles = 0;
    do
      toggles[cycles++] = tick(bus);
    while (!CORE(launch_next_insn) && !model.trap && cycles < room);
    return cycles;
  }

  bool next_address(uint32_t *address) const {
    *address = CORE(reg_next_pc);
    return CORE(launch_next_insn);
  }

  // The last result is written back only in the next instruction's first cycle.
  void registers(uint32_t *values) const {
    for (int i = 0; i < 32; i++)
      values[i] = CORE(cpuregs_write) && CORE(latched_rd) == i ? CORE(cpuregs_wrdata) : CORE(cpuregs)[i];
    values[0] = 0;
  }

private:
  struct Word {
    const char *place;
    uint64_t mask, last;
  };

  uint16_t tick(const Bus &bus) {
    uint32_t answer = model.mem_rdata;
    if (model.mem_la_write) {
      uint32_t mask = 0;
      for (int lane = 0; lane < 4; lane++)
        mask |= (model.mem_la_wstrb >> lane & 1U) * (0xffU << 8 * lane);
      bus.access(bus.memory, STORE, CORE(reg_op1), model.mem_la_wdata, mask);
    } else if (model.mem_la_read) {
      const bool is_load = CORE(mem_do_rdata);
      answer = bus.access(bus.memory, is_load ? LOAD : FETCH, is_load ? CORE(reg_op1) : model.mem_la_addr, 0, 0);
    }
    model.clk = 1;
    model.eval();
    model.mem_rdata = answer;
    model.clk = 0;
    model.eval();

    int toggles = 0;
    for (Word &word : watched) {
      uint64_t now;
      std::memcpy(&now, word.place, sizeof now);
      if (now != word.last)
        toggles += __builtin_popcountll((now ^ word.last) & word.mask);
      word.last = now;
    }
    return static_cast<uint16_t>(toggles);
  }

  VerilatedContext context;
  Vpicorv32 model;
  std::vector<Word> watched;
};

} // namespace

extern "C" {

void *bench_new() { return new Bench; }

void bench_delete(void *bench) { delete static_cast<Bench *>(bench); }

void bench_start(void *bench, const Bus *bus, const uint32_t *registers, uint32_t address, uint32_t cycle) {
  static_cast<Bench *>(bench)->start(*bus, registers, address, cycle);
}

uint32_t bench_step(void *bench, const Bus *bus, uint16_t *toggles, uint32_t room) {
  return static_cast<Bench *>(bench)->step(*bus, toggles, room);
}

bool bench_next_address(void *bench, uint32_t *address) { return static_cast<Bench *>(bench)->next_address(address); }

void bench_registers(void *bench, uint32_t *values) { static_cast<Bench *>(bench)->registers(values); }
}
