# Both format libraries are used through their headers alone.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

tenon_sources(sources .)
target_sources(tenon PRIVATE ${sources})
target_include_directories(tenon SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
