#include <sys/resource.h>

#include <csignal>

#include "cli/support.h"

namespace mayfly::cli {
namespace {

class Report : public testing::Test {
 protected:
  Report() {
    std::string text = "time,key,size\n";
    for (int at = 0; at < 60; ++at) {
      text += std::to_string(at) + "," + keys.at(static_cast<std::size_t>(at) % keys.size()) + "," +
              std::to_string(at % 3 + 1) + "\n";
    }
    log = folder.write("<img src=x onerror=alert(1)>.csv", text);
  }

  Finished advise_to(const std::string& name, const Words& flags = {}) {
    return run_tool(Words{"advise", log, "--report", folder.path(name)} + flags);
  }

  Words keys = {"</script><script>document.title='markup ran'</script>", "<!--<b id=injected>",
                "secret\x1b[2J\xff"};
  Folder folder;
  std::string log;
};

TEST_F(Report, HidesKeysUnlessAsked) {
  EXPECT_THAT(advise_to("report.html").out, Not(HasSubstr("secret")));
  EXPECT_THAT(advise_to("report.html", {"--json"}).out, Not(HasSubstr("secret")));
  EXPECT_THAT(folder.read("report.html"), Not(HasSubstr("secret\\")));
  EXPECT_THAT(advise_to("report.html", {"--show-keys"}).out, HasSubstr("secret\\x1b[2J\\xff\n"));
  EXPECT_THAT(folder.read("report.html"), HasSubstr("secret\\x1b[2J\\xff"));
}

TEST_F(Report, NeverReplacesAnotherFile) {
  const std::string name = std::filesystem::path(log).filename();
  const std::string before = folder.read(name);
  std::filesystem::create_symlink(log, folder.path("soft.html"));
  std::filesystem::create_hard_link(log, folder.path("hard.html"));
  for (const std::string& target : Words{name, "soft.html", "hard.html"}) {
    EXPECT_THAT(advise_to(target).err, HasSubstr("one of the logs"));
  }
  EXPECT_EQ(folder.read(name), before);

  folder.write("index.html", "<!DOCTYPE html>\nmine");
  EXPECT_THAT(advise_to("index.html").err, HasSubstr("not an earlier report"));
  EXPECT_EQ(folder.read("index.html"), "<!DOCTYPE html>\nmine");
  EXPECT_THAT(advise_to("absent/report.html").err, HasSubstr("No such file"));
}

TEST_F(Report, OutlivesAFailedRun) {
  ASSERT_EQ(advise_to("report.html").code, 0);
  const std::string before = folder.read("report.html");
  EXPECT_NE(run_tool({"advise", folder.write("bad", "time,key\n1,a\nx,b\n"), "--report",
                      folder.path("report.html")})
                .code,
            0);

  // As on a full disk.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const Finished finished = advise_to("report.html", {"--show-keys"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(finished.err, HasSubstr("cannot write the report"));
  EXPECT_TRUE(folder.read("report.html") == before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("")), {}), 3);
}

TEST_F(Report, KeepsAnEarlierReportsLinkAndPermissions) {
  namespace fs = std::filesystem;
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  ASSERT_EQ(advise_to("report.html").code, 0);
  fs::permissions(folder.path("report.html"), kPrivate);
  fs::create_symlink("report.html", folder.path("link.html"));
  ASSERT_EQ(advise_to("link.html", {"--show-keys"}).code, 0);
  EXPECT_THAT(folder.read("report.html"), HasSubstr("injected"));
  EXPECT_EQ(fs::status(folder.path("report.html")).permissions(), kPrivate);
}

// Runs after the page's own scripts, and logs what a reader would see.
constexpr std::string_view kProbe = R"(<script>
const inked = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some((byte) => byte);
const drawn = [...document.querySelectorAll("canvas")].filter((canvas) => inked(canvas) &&
    Chart.getChart(canvas).getDatasetMeta(0).data.some((point) => point.x > 0 && point.y > 0));
const cells = [...document.querySelectorAll("td")].map((cell) => cell.textContent);
console.log(`charts=${drawn.length} markup=${document.querySelectorAll("b, img").length} title=${document.title}` +
    ` text=${cells.includes("<!--<b id=injected>")}`);
</script>)";

TEST_F(Report, DrawsInABrowserWithNoErrorAndKeepsMarkupAsText) {
  if (std::string_view(MAYFLY_BROWSER).empty()) {
    ASSERT_EQ(std::getenv("MAYFLY_REQUIRE_BROWSER"), nullptr) << "Chromium is not installed";
    GTEST_SKIP() << "Chromium is not installed";
  }
  ASSERT_EQ(advise_to("report.html", {"--show-keys"}).code, 0);
  const std::string page = folder.write("probed.html", folder.read("report.html") + std::string(kProbe));
  // Chromium's sandbox cannot start as root, as in a container. The resolver rule keeps the browser offline.
  const std::string command =
      "'" MAYFLY_BROWSER
      "' --headless --no-sandbox --disable-gpu --enable-logging=stderr "
      "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "
      "--user-data-dir=" +
      folder.path("profile") + " file://" + page + " > /dev/null 2> " + folder.path("console");
  ASSERT_EQ(std::system(command.c_str()), 0) << folder.read("console");

  Words messages;
  std::istringstream console(folder.read("console"));
  for (std::string line; std::getline(console, line);) {
    if (line.find(":CONSOLE") != std::string::npos) messages.push_back(line);
  }
  EXPECT_THAT(messages, ElementsAre(HasSubstr("charts=3 markup=0 title=Mayfly: cache advice text=true")));
}

}  // namespace
}  // namespace mayfly::cli
