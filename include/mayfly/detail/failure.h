#pragma once

#include <exception>
#include <memory>

namespace mayfly::detail {

// A loader's exception, shared by everyone who receives it.
using Failure = std::shared_ptr<const std::exception_ptr>;

}  // namespace mayfly::detail
