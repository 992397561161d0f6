apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: 10.77.0.1:5000/k8s/busybox:lab
          env:
            - name: PAGE
              value: {{ printf "%s %s" .Chart.Version .Values.greeting | quote }}
          command: [sh, -c, {{ printf "echo \"$PAGE\" >/tmp/index.html; %s" .Values.command | quote }}]
          readinessProbe:
            httpGet: {port: 80}
            periodSeconds: 1
