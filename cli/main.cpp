#include <unistd.h>

#include <iostream>

#include "commands/command_line.h"

int main(int argc, char** argv) {
  const mayfly::cli::Console console{.out = std::cout,
                                     .err = std::cerr,
                                     .shows_progress = isatty(STDERR_FILENO) == 1,
                                     .has_piped_input = isatty(STDIN_FILENO) == 0};
  return mayfly::cli::run({argv + 1, argv + argc}, console);
}
