//! Exploring a program changes nothing outside the engine.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::sandbox::Sandbox;

#[test]
fn a_program_cannot_change_the_host() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let sandbox = Sandbox::with_program(
        r#"#include <arpa/inet.h>
        #include <sys/stat.h>
        int main(int argc, char **argv) {
          int absolute = open(argv[1], O_WRONLY | O_TRUNC);
          assert(write(absolute, "changed", 7) == 7);
          assert(write(open("kept", O_WRONLY), "changed", 7) == 7);
          assert(unlink("kept") == 0 && unlink(argv[1]) == 0 && open("kept", O_RDONLY) < 0);
          assert(fputs("new", fopen("made", "w")) >= 0 && mkdir("folder", 0777) == 0);
          if (klee_choose(2))
            return system("touch touched");
          struct sockaddr_in address = {AF_INET, htons(atoi(argv[2])), {htonl(INADDR_LOOPBACK)}};
          return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address);
        }"#,
    );
    sandbox.write("kept", "precious");
    let (path, port) = (sandbox.path("kept"), listener.local_addr().unwrap().port());
    let path = path.display();
    sandbox
        .lodestone(&format!(
            "run p.c -o out --file kept --file '{path}' -- '{path}' {port}"
        ))
        .exits(0);

    assert_eq!(sandbox.names(".", ""), ["kept", "out", "p.c"]);
    assert_eq!(sandbox.read("kept"), "precious");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    let gaps = sandbox.summary("out")["gaps"].to_string();
    assert!(
        gaps.contains("system: ") && gaps.contains("a connection to another program"),
        "{gaps}"
    );
}
