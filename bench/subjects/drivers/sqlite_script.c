/* SQLite runs a fixed script on a database in memory: inserts, an index, a join and a sort. */
#include <sqlite3.h>

static const char script[] =
    "pragma temp_store = memory;"
    "create table item(id integer primary key, kind int, name text);"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)"
    "  insert into item select i, i * 7919 % 1009, 'item ' || (i * 31 % 5003) from n;"
    "create index by_kind on item(kind, name);"
    "select count(*), max(b.name) from item a join item b on b.kind = a.id where a.id < 900;"
    "select name, sum(kind) from item group by name order by 2 desc limit 5;"
    "update item set kind = kind + 1 where id % 3 = 0;"
    "delete from item where name like '%77%';";

int main(void) {
  sqlite3 *database;
  int status = sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, 0, 0, 0);
  return sqlite3_close(database) || status;
}
