apiVersion: v2
name: resettle
description: Evicts a pod only when its replacement will run somewhere better
type: application
version: 0.1.0
appVersion: 0.1.0
