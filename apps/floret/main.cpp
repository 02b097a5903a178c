#include <floret/cli.hpp>

int main(int argc, char** argv) { return floret::run_cli(argc, argv); }
