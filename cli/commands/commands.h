// What each command does once its flags are parsed. They throw on failure.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.h"
#include "commands/console.h"
#include "simulate/event_stream.h"
#include "simulate/setting.h"

namespace mayfly::cli {

struct ReplayArguments {
  StreamOptions input{};
  Setting setting{};
  bool json = false;
};

struct AdviseArguments {
  StreamOptions input{};
  Goal goal{};
  std::optional<std::string> report{};
  bool json = false;
};

void replay(const ReplayArguments& arguments, const Console& console);
void advise(const AdviseArguments& arguments, const Console& console);

}  // namespace mayfly::cli
