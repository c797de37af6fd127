# The build step of rgraph_embed_files(): writes the C source OUTPUT, which defines the array
# TABLE with an #embed directive, a media type and an ETag for each of FILES.
set(type_.css "text/css; charset=utf-8")
set(type_.html "text/html; charset=utf-8")
set(type_.js "text/javascript; charset=utf-8")
set(type_.json "application/json")
set(type_.svg "image/svg+xml")

set(index 0)
foreach(path IN LISTS FILES)
    cmake_path(GET path EXTENSION LAST_ONLY extension)
    if(NOT DEFINED type_${extension})
        message(FATAL_ERROR "No media type for the extension \"${extension}\" of ${path}")
    endif()
    file(SHA1 ${path} digest)
    cmake_path(ABSOLUTE_PATH path NORMALIZE OUTPUT_VARIABLE absolute_path)

    set(name file_${index})
    string(APPEND arrays "static const unsigned char ${name}[] = {\n"
                         "#embed \"${absolute_path}\" suffix(,)\n    0};\n")
    string(APPEND entries "    {\"${path}\", \"${type_${extension}}\", \"\\\"${digest}\\\"\", "
                          "(const char *)${name}, sizeof ${name} - 1},\n")
    math(EXPR index "${index} + 1")
endforeach()

file(WRITE ${OUTPUT}
     "#include \"web/web.h\"\n\n${arrays}\nconst web_file ${TABLE}[] = {\n${entries}    {},\n};\n")
