//@ options: --assume orderings
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <future>
#include <klee/klee.h>
#include <memory>
#include <mutex>
#include <thread>

static int total;

static int &made_once() {
  static int value = total + 1;
  return value;
}

int main() {
  switch (klee_choose(5)) {
  case 0: {
    std::thread other([] { total++; }); //~ data-race
    total++;
    other.join();
    break;
  }
  case 1: {
    std::mutex lock;
    std::condition_variable changed;
    std::thread other([&] {
      std::lock_guard<std::mutex> guard(lock);
      total = 1;
      changed.notify_one();
    });
    std::unique_lock<std::mutex> guard(lock);
    changed.wait(guard, [] { return total == 1; });
    guard.unlock();
    other.join();
    break;
  }
  case 2: {
    auto shared = std::make_shared<int>(3);
    std::thread other([shared] { assert(*shared == 3 && made_once() == 1); });
    assert(made_once() == 1);
    shared.reset();
    other.join();
    break;
  }
  case 3:
    assert(std::async(std::launch::async, [] { return 4; }).get() == 4);
    break;
  default:
    std::atomic<int> count{0};
    std::thread other([&] { count = count + 1; });
    count = count + 1;
    other.join();
    assert(count == 2); //~ assertion
  }
}
