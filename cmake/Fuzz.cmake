# The targets in tests/fuzz. Without libFuzzer they are only compiled, so that every build keeps
# them in step with the code and clang-tidy sees them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
set_source_files_properties(${fuzz_sources} PROPERTIES
  COMPILE_DEFINITIONS RIGREC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(NOT RIGREC_FUZZ)
  add_library(fuzz_objects OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_objects PRIVATE rigrec_core)
  return()
endif()

foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rigrec_core rigrec_resources)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY fuzz)
endforeach()
