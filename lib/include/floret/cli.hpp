#pragma once

namespace floret {

/// Runs floret's whole command line, with whatever modules and losses the program has registered, and returns the exit
/// status. Call it once, from main: it takes over the process's signals, and tells glibc to keep freed memory. Link
/// floret::extend.
int run_cli(int argc, const char* const* argv);

}  // namespace floret
