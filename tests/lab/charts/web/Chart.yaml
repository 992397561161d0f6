apiVersion: v2
name: web
description: Serves its version and a greeting
version: 1.0.0
