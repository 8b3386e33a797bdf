#include <archive.h>
#include <archive_entry.h>

#include "cli/support.h"
#include "trace/input.h"

namespace mayfly::cli {
namespace {

std::string compress(const std::string& text, int filter) {
  std::string packed(text.size() + 1024, '\0');
  std::size_t used = 0;
  archive* const writer = archive_write_new();
  archive_write_add_filter(writer, filter);
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, packed.data(), packed.size(), &used);
  archive_entry* const entry = archive_entry_new();
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(writer, entry);
  archive_write_data(writer, text.data(), text.size());
  archive_entry_free(entry);
  archive_write_free(writer);
  return packed.substr(0, used);
}

// Longer than the reader's buffer.
std::string many_keys() {
  std::string text;
  for (int key = 0; key < 8000; ++key) text += "a-rather-long-key-" + std::to_string(key * 7919) + "\n";
  return text;
}

Words read_files(const Words& paths, const trace::ReadOptions& options = {}) {
  std::vector<trace::Source> sources;
  for (const std::string& path : paths) sources.push_back({.path = path});
  trace::Reader reader(sources, options);
  const Words requests = describe_all(reader);
  return requests + Words{"skipped " + std::to_string(reader.summary().skipped_lines)};
}

TEST(Reader, UndoesCompressionAndNoticesATruncatedFile) {
  const std::string text = many_keys();
  const Words expected = requests_in(text);
  ASSERT_EQ(expected.size(), 8000U);
  for (const int filter :
       {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_BZIP2}) {
    const std::string packed = compress(text, filter);
    ASSERT_LT(packed.size(), text.size() / 2);
    EXPECT_EQ(requests_in(packed), expected);
    EXPECT_THAT(requests_in(compress("a\n", filter) + compress("b\n", filter)),
                ElementsAre("get a", "get b"));
    EXPECT_THAT(error_in(packed.substr(0, packed.size() * 9 / 10)), HasSubstr("log: cannot be read"))
        << filter;
  }
}

TEST(Reader, DecodesUtf16) {
  std::string wide = "\xff\xfe";
  for (const char c : many_keys()) wide += {c, '\0'};
  EXPECT_EQ(requests_in(wide), requests_in(many_keys()));
  EXPECT_THAT(error_in(wide + "x"), HasSubstr("cut short"));
}

TEST(Reader, RefusesALineOverOneMebibyteEvenWhenSkipping) {
  const std::string longest(trace::kMaxLineBytes, 'k');
  EXPECT_EQ(requests_in("a\n" + longest + "\r\nb\n").size(), 3U);
  EXPECT_EQ(error_in("a\n" + longest + "k\nb\n", {.skip_bad_lines = true}),
            "log:2: the line is longer than 1 MiB");
}

TEST(Reader, CountsAndListsWhatItSkips) {
  trace::Reader reader = reader_of("time,key\n1,a\nx,b\n2\n3,c\n", {.skip_bad_lines = true});
  EXPECT_THAT(describe_all(reader), ElementsAre("get a @1000", "get c @3000"));
  EXPECT_EQ(reader.summary().skipped_lines, 2U);
  EXPECT_THAT(reader.summary().first_skips, ElementsAre(HasSubstr("log:3:"), HasSubstr("log:4:")));
}

TEST(Reader, MovesSlightlyLateTimesUp) {
  trace::Reader reader = reader_of("time,key\n10,a\n9,b\n11,c\n");
  EXPECT_THAT(describe_all(reader), ElementsAre("get a @10000", "get b @10000", "get c @11000"));
  EXPECT_EQ(reader.summary().late_requests, 1U);
}

TEST(Reader, RefusesALogThatIsNotInOrder) {
  EXPECT_THAT(error_in("time,key\n9000,a\n1,b\n"),
              HasSubstr("log:3: the time is over an hour before that of line 2"));
  EXPECT_THAT(error_in("time,key\n4,a\n3,b\n2,c\n1,d\n"), HasSubstr("sort the log"));
  EXPECT_THAT(error_in("time,key\n0,a\n300,b\n600,c\n0,a\n200,b\n400,c\n"), HasSubstr("sort the log"));
}

TEST(Reader, RefusesALogWhoseRowsAreMostlyLateUnlessOnlySlightly) {
  std::string latencies = "time_ms,key\n";
  std::string busy = latencies;
  for (int row = 0; row < 3000; ++row) {
    latencies += std::to_string(row * 37 % 200) + ",a\n";
    busy += std::to_string(100 + 10 * row - 20 * (row % 3)) + ",a\n";
  }
  EXPECT_THAT(error_in(latencies), testing::ContainsRegex("out of order.*--time-column"));
  trace::Reader reader = reader_of(busy);
  EXPECT_EQ(describe_all(reader).size(), 3000U);
  EXPECT_EQ(reader.summary().late_requests, 2000U);
}

TEST(Reader, MergesFilesByTime) {
  Folder folder;
  const Words paths = {folder.write("newest", "time,key\nbad,x\n90000,e\n"), folder.write("empty", ""),
                       folder.write("one", "time,key\n1,a\n3,c\n"),
                       folder.write("two", "key;time\nbad\nb;2\nd;4\n")};
  EXPECT_THAT(read_files(paths, {.skip_bad_lines = true}),
              ElementsAre("get a @1000", "get b @2000", "get c @3000", "get d @4000", "get e @90000000",
                          "skipped 2"));
}

TEST(Reader, JoinsFilesWithoutTimesInTheOrderGiven) {
  Folder folder;
  EXPECT_THAT(read_files({folder.write("2", "c\nd"), folder.write("1", "a\nb\n")}),
              ElementsAre("get c", "get d", "get a", "get b", "skipped 0"));
  EXPECT_THROW(read_files({folder.path("1"), folder.write("timed", "time,key\n1,a\n")}), trace::Error);
}

}  // namespace
}  // namespace mayfly::cli
