#include <sys/stat.h>

#include "fixtures.h"
#include "forge.h"

namespace motoric::test {
namespace {

class Damage : public CheckpointTest {
 protected:
  fs::path ocdbt = copy("ocdbt", "ocdbt");
  fs::path root_node = largest_file_under(ocdbt / "d");
  fs::path kernel_data = largest_file_under(ocdbt / "ocdbt.process_0");
  fs::path directories = copy("directories", "directories");
  fs::path kernel_chunk = directories / "params.kernel/0.0";
  fs::path kernel_zarray = directories / "params.kernel/.zarray";
};

TEST_F(Damage, TheDevicesOfTheSaveDoNotMatter) {
  overwrite(ocdbt / "_sharding", "never opened");
  EXPECT_TRUE(loads_policy(ocdbt));
}

TEST_F(Damage, OptionalFilesMayBeAbsent) {
  for (const char* name :
       {"_sharding", "ocdbt.process_0/manifest.ocdbt", "array_metadatas", "_CHECKPOINT_METADATA"}) {
    ASSERT_GT(fs::remove_all(ocdbt / name), 0U);
  }
  EXPECT_TRUE(loads_policy(ocdbt));
}

TEST_F(Damage, AReadOnlyFolderLoadsAndIsLeftAsItWas) {
  const auto snapshot = [&] {
    std::map<fs::path, fs::file_time_type> times{{ocdbt, fs::last_write_time(ocdbt)}};
    for (const auto& entry : fs::recursive_directory_iterator(ocdbt)) {
      times[entry] = entry.last_write_time();
    }
    return times;
  };
  const auto before = snapshot();
  const auto set_writable = [&](fs::perm_options how) {
    for (const auto& [path, time] : before) fs::permissions(path, fs::perms::owner_write, how);
  };
  set_writable(fs::perm_options::remove);
  EXPECT_TRUE(loads_policy(ocdbt));
  set_writable(fs::perm_options::add);
  EXPECT_TRUE(snapshot() == before);
}

TEST_F(Damage, StrayFilesAreIgnored) {
  for (const char* name :
       {"._METADATA", ".DS_Store", "__MACOSX/x", "Thumbs.db", "d/._0", "manifest.ocdbt.__lock",
        "array_metadatas/._process_0", "array_metadatas/process_0:Zone.Identifier"}) {
    scratch.write(fmt::format("ocdbt/{}", name), "stray");
  }
  EXPECT_TRUE(loads_policy(ocdbt));
}

TEST_F(Damage, AByteOrderMarkOnJsonIsSkipped) {
  for (const fs::path& file :
       {ocdbt / "_METADATA", ocdbt / "array_metadatas/process_0", kernel_zarray}) {
    overwrite(file, "\xef\xbb\xbf" + content_of(file) + "\r\n");
  }
  EXPECT_TRUE(loads_policy(ocdbt));
  EXPECT_TRUE(loads_policy(directories));
}

TEST_F(Damage, APointerOrAPageInPlaceOfAnyNeededFileIsNamed) {
  const fs::path flax = copy("flax.msgpack", "flax");
  const std::initializer_list<std::pair<fs::path, fs::path>> cases{
      {ocdbt, ocdbt / "_METADATA"},
      {ocdbt, ocdbt / "manifest.ocdbt"},
      {ocdbt, root_node},
      {ocdbt, kernel_data},
      {directories, kernel_zarray},
      {directories, kernel_chunk},
      {flax, flax}};
  for (const auto& [checkpoint, file] : cases) {
    const std::string sound = content_of(file);
    overwrite(file, lfs_pointer);
    EXPECT_TRUE(is_refused(checkpoint, {file.string(), "Git LFS pointer", "git lfs pull"}));
    overwrite(file, "\n<!DOCTYPE html>" + std::string(9000, ' '));
    EXPECT_TRUE(is_refused(checkpoint, {file.string(), "HTML page", "download"}));
    overwrite(file, sound);
  }
}

TEST_F(Damage, APointerAsLongAsAnUncompressedChunkIsNotTakenForIt) {
  ASSERT_EQ(lfs_pointer.size(), 32 * sizeof(float));
  overwrite(kernel_zarray,
            R"({"zarr_format":2,"shape":[32],"chunks":[32],"dtype":"<f4","order":"C"})");
  overwrite(directories / "params.kernel/0", lfs_pointer);
  EXPECT_TRUE(is_refused(directories, {"git lfs pull"}));
}

TEST_F(Damage, AShortDataFileIsFoundBeforeAnythingIsRead) {
  fs::resize_file(kernel_data, 100);
  overwrite(kernel_data.string() + ".gstmp", "");
  const Checkpoint checkpoint = open(ocdbt);
  const Leaf* const kernel = &leaf_at(checkpoint, "params/kernel");
  EXPECT_TRUE(fails_with([&] { checkpoint.check_present({&kernel, 1}); },
                         {kernel_data.string(), "cut short: it has 100 bytes, but 1,",
                          "unfinished download", "params/kernel"}));
  EXPECT_TRUE(fails_with([&] { checkpoint.read(*kernel); }, {"cut short", "params/kernel"}));
}

TEST_F(Damage, AnUnfinishedDownloadBesideAnAbsentFileIsNamed) {
  fs::path file = kernel_data;
  for (const char* ending : {".gstmp", ".incomplete", ".part"}) {
    const fs::path partial = kernel_data.string() + ending;
    fs::rename(std::exchange(file, partial), partial);
    EXPECT_TRUE(is_refused(ocdbt, {kernel_data.string(), "is absent", "unfinished download"}));
  }
}

TEST_F(Damage, EveryKindOfFileIsSeenToBeCutShort) {
  const fs::path flax = copy("flax.msgpack", "flax");
  const fs::path zarr3 = copy("zarr3", "zarr3");
  const std::initializer_list<std::pair<fs::path, fs::path>> cases{
      {ocdbt, root_node},
      {ocdbt, ocdbt / "manifest.ocdbt"},
      {ocdbt, ocdbt / "_METADATA"},
      {directories, kernel_chunk},
      {directories, kernel_zarray},
      {zarr3, zarr3 / "params.kernel/c/0/0"},
      {flax, flax}};
  for (const auto& [checkpoint, file] : cases) {
    const std::string sound = content_of(file);
    for (const std::size_t size : {sound.size() - 1, sound.size() / 2, std::size_t{0}}) {
      overwrite(file, sound.substr(0, size));
      EXPECT_TRUE(is_refused(checkpoint, {file.string(), "cut short"})) << size;
    }
    overwrite(file, sound);
  }
}

TEST_F(Damage, EveryAbsentChunkFileIsListed) {
  fs::remove(kernel_chunk);
  fs::remove(directories / "step/0");
  EXPECT_TRUE(is_refused(directories, {"2 places", "kernel/0.0: is absent", "step/0: is absent"}));
}

TEST_F(Damage, AnAbsentChunkIsZerosOnlyWhereOrbaxLeftItOut) {
  const auto remove_flag = [](const fs::path& folder) {
    edit(folder / "_METADATA", R"("store_array_data_equal_to_fill_value": true,)", "");
  };
  remove_flag(directories);
  fs::remove(kernel_chunk);
  EXPECT_TRUE(is_refused(directories, {"0.0: is absent"}));

  const fs::path zarr3 = copy("zarr3", "zarr3");
  fs::remove(zarr3 / "params.bias/c/0");
  EXPECT_TRUE(is_refused(zarr3, {"c/0: is absent", "params/bias"}));
  remove_flag(zarr3);
  EXPECT_EQ(load(zarr3).at("params/bias"), std::string(16, '\0'));
}

TEST_F(Damage, AnAbsentRootIndexFolderIsNamed) {
  fs::remove_all(ocdbt / "d");
  EXPECT_TRUE(is_refused(ocdbt, {"whole folder", "ocdbt/d/"}));
}

TEST_F(Damage, WithoutTheRootManifestTheProcessesAreReadWithAWarning) {
  fs::remove(ocdbt / "manifest.ocdbt");
  EXPECT_TRUE(loads_policy(ocdbt));
  EXPECT_NE(notes.find("missed its last step"), std::string::npos);
  fs::remove_all(ocdbt / "ocdbt.process_0");
  EXPECT_TRUE(is_refused(ocdbt, {"ocdbt/manifest.ocdbt: is absent"}));
}

TEST_F(Damage, AnAbsentProcessFolderMattersOnlyToTheLeavesInIt) {
  fs::remove_all(ocdbt / "ocdbt.process_0");
  EXPECT_TRUE(is_refused(ocdbt, {"ocdbt.process_0/,", "from the host", "params/kernel"}));
  const Checkpoint checkpoint = open(ocdbt);
  const Leaf* const bias = &leaf_at(checkpoint, "params/bias");
  checkpoint.check_present({&bias, 1});
  EXPECT_EQ(floats_of(checkpoint.read(*bias)), scrambled(4));
}

TEST_F(Damage, WithoutADescriptionNoTreeIsGuessed) {
  for (const fs::path& folder : {ocdbt, directories}) {
    fs::remove(folder / "_METADATA");
    EXPECT_TRUE(is_refused(folder, {"neither _METADATA nor"}));
  }
}

TEST_F(Damage, DroppedHiddenFilesAreNamed) {
  fs::remove(kernel_zarray);
  EXPECT_TRUE(is_refused(directories, {".zarray", "hidden files were dropped", "params/kernel"}));
}

TEST_F(Damage, AnyFlippedByteOfTheIndexIsSeen) {
  const fs::path manifest = ocdbt / "manifest.ocdbt";
  for (const fs::path& file : {manifest, root_node}) {
    const std::string sound = content_of(file);
    for (std::size_t at = 0; at < sound.size(); ++at) {
      std::string flipped = sound;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
      overwrite(file, flipped);
      EXPECT_TRUE(is_refused(ocdbt, {file.string(), "is damaged"})) << at;
    }
    overwrite(file, sound);
  }
}

TEST_F(Damage, AChunkThatDoesNotDecodeToItsShapeIsRefused) {
  edit(kernel_chunk, "\x28\xb5", "\x29\xb5");
  EXPECT_TRUE(is_refused(directories, {"0.0: is damaged", "zstd", "params/kernel"}));
  overwrite(kernel_chunk, zstd(std::string(1916, 'x')));
  EXPECT_TRUE(is_refused(directories, {"decodes to 1916 bytes, but 1920"}));
  overwrite(kernel_chunk, zstd(std::string(1924, 'x')));
  EXPECT_TRUE(is_refused(directories, {"more than the 1920 bytes"}));
}

TEST_F(Damage, ConvertedLineEndsSuggestABinaryCopy) {
  const fs::path manifest = ocdbt / "manifest.ocdbt";
  overwrite(manifest, content_of(manifest).insert(40, "\r"));
  EXPECT_TRUE(is_refused(ocdbt, {"manifest.ocdbt", "length", "binary mode", "autocrlf"}));
}

TEST_F(Damage, AnUnknownEncodingIsNamedAndSparesOtherLeaves) {
  const std::string sound = content_of(kernel_zarray);
  const std::initializer_list<std::array<std::string_view, 3>> cases{
      {"zstd", "blosc", "'blosc'"},
      {"<f4", "<M8[s]", "'<M8[s]'"},
      {"\"zarr_format\":2", "\"zarr_format\":4", "version 4"},
      {"\"shape\":[24,20]", "\"shape\":[4294967296,4294967296]", "the limit of 64"}};
  for (const auto& [old_text, new_text, phrase] : cases) {
    overwrite(kernel_zarray, sound);
    edit(kernel_zarray, old_text, new_text);
    EXPECT_TRUE(is_refused(directories, {phrase, "params/kernel"}));
    const Checkpoint checkpoint = open(directories);
    EXPECT_EQ(leaf_at(checkpoint, "params/kernel").kind, LeafKind::unreadable);
    EXPECT_EQ(floats_of(checkpoint.read(leaf_at(checkpoint, "params/bias"))), scrambled(4));
  }
}

TEST_F(Damage, AShapeThatTheStoredBytesCannotFillIsNeverAllocated) {
  edit(kernel_zarray, "[24,20]", "[100000,100000]");
  edit(kernel_zarray, "[24,20]", "[100000,100000]");
  EXPECT_TRUE(is_refused(directories, {"[100000, 100000] needs at least"}));
}

TEST_F(Damage, ALeafsNameCannotLeaveTheFolder) {
  fs::rename(directories / "step", at("outside"));
  const std::string sound = content_of(directories / "_METADATA");
  for (const std::string& name : {std::string("../outside"), at("outside").string()}) {
    overwrite(directories / "_METADATA", sound);
    edit(directories / "_METADATA", R"("key": "step")", R"("key": ")" + name + '"');
    EXPECT_TRUE(is_refused(directories, {"outside this folder"}));
  }
}

TEST_F(Damage, APipeInPlaceOfAFileDoesNotBlock) {
  for (const fs::path& file : {root_node, ocdbt / "_METADATA"}) {
    fs::remove(file);
    ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
    EXPECT_TRUE(is_refused(ocdbt, {file.string(), "not a regular file"}));
  }
}

TEST_F(Damage, RandomDamageGivesATreeOrAnErrorAndNothingElse) {
  Random random(1);
  for (const char* name : {"directories", "zarr3", "nodes", "deep_tree", "flax_nodes.msgpack"}) {
    const fs::path checkpoint = copy(name, fmt::format("random/{}", name));
    const std::vector<fs::path> files = files_under(checkpoint);
    int refused = 0;
    for (int trial = 0; trial < 80; ++trial) {
      const fs::path& file = files[random.bits() % files.size()];
      const std::string sound = content_of(file);
      overwrite(file, damaged(sound, random));
      refused += is_refused(checkpoint, {checkpoint.string()}) ? 1 : 0;
      overwrite(file, sound);
    }
    EXPECT_GT(refused, 10) << name;
  }
}

}  // namespace
}  // namespace motoric::test
