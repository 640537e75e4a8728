//! The `doorward` command.

/// glibc's allocator took an eighth of a review's time, and kept the memory of large ones.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    doorward::run()
}
