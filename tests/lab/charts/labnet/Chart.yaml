apiVersion: v2
name: labnet
description: A routed pod network for hosts on one /24. It takes the same values as flannel's chart.
version: 1.0.0
