// Per-thread counters in C++, under OpenMP, in a function with a long name.

#include <atomic>
#include <map>
#include <omp.h>
#include <string>
#include <vector>

namespace shop {
struct Worker {
    std::atomic<long> sold;
};
alignas(64) Worker workers[2];

template <typename Stock> __attribute__((noinline)) void sell(Worker &worker, Stock &stock) {
    for (long i = 0; i < 12000000; i++)
        worker.sold += static_cast<long>(stock.size());
}
} // namespace shop

int main() {
    std::vector<std::map<std::string, std::vector<std::string>>> stock(1);
#pragma omp parallel num_threads(2)
    shop::sell(shop::workers[omp_get_thread_num()], stock);
}
