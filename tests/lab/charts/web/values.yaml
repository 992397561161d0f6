greeting: hello
command: exec httpd -f -h /tmp
