#include "check.h"
#include <grp.h>
#include <pwd.h>

int main(void) {
  char room[1024];
  struct passwd user, *found_user;
  struct group group, *found_group;
  TEXT(getpwuid(0)->pw_name);
  TEXT(getgrgid(0)->gr_name);
  SHOW(getpwnam("root")->pw_uid + getgrnam("root")->gr_gid);
  SHOW(!getpwnam("no such user") + !getgrnam("no such group"));
  SHOW(getpwuid_r(0, &user, room, sizeof room, &found_user) + (found_user == &user));
  SHOW(getpwnam_r("no such user", &user, room, sizeof room, &found_user) + !found_user);
  SHOW(getgrgid_r(0, &group, room, sizeof room, &found_group) + (found_group == &group));
  SHOW(getgrnam_r("no such group", &group, room, sizeof room, &found_group) + !found_group);
  drop_privileges();
  SHOW(setgroups(0, NULL));
  SHOW(initgroups("root", 0));
  const char *login = getlogin();
  SHOW(!login || *login);
  TEXT(ctermid(NULL));
  SHOW(access(tmpnam(room), F_OK));
  SIGN(!strcmp(room, tmpnam(NULL)));
}
