# Doxygen reads only /// comments. One on a header's first line is about the file.
1s|^//|// @file\
//|
s|^\( *\)//|\1///|
s|\n//|&/|
