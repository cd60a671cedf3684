#pragma once

typedef long jmp_buf[14], sigjmp_buf[14];

__attribute__((returns_twice)) int setjmp(jmp_buf place);
__attribute__((returns_twice)) int sigsetjmp(sigjmp_buf place, int saves_mask);
_Noreturn void longjmp(jmp_buf place, int value);
_Noreturn void siglongjmp(sigjmp_buf place, int value);
