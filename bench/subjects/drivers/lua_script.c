/* Lua runs a fixed script: tables, strings, closures, sorting and floats. */
#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "local words, counts, sum = {}, {}, 0.0\n"
    "for i = 1, 40000 do words[i] = 'w' .. (i * 7919 % 5003) end\n"
    "table.sort(words)\n"
    "for _, word in ipairs(words) do counts[word] = (counts[word] or 0) + #word end\n"
    "for i = 1, 1000000 do sum = sum + (i % 13) / 7 end\n"
    "local _, found = table.concat(words, ' '):gsub('w1%d', 'x')\n"
    "assert(fib(28) == 317811 and found > 0 and sum > 0)\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_requiref(lua, "_G", luaopen_base, 1);
  luaL_requiref(lua, "table", luaopen_table, 1);
  luaL_requiref(lua, "string", luaopen_string, 1);
  int status = luaL_dostring(lua, script);
  lua_close(lua);
  return status;
}
