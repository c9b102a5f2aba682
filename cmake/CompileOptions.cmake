# With clang, the build that checks addresses is also the one for libFuzzer.
if(COPPICE_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(COPPICE_FUZZ ON)
endif()

# Gives one of the project's own targets its warnings and sanitizers.
function(coppice_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Fused multiply-add would make results depend on the processor.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
    $<$<BOOL:${COPPICE_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 reports overlaps in std::string concatenation that cannot happen (GCC bug 105329).
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  if(COPPICE_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${COPPICE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${COPPICE_SANITIZE})
  endif()
  if(COPPICE_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()
