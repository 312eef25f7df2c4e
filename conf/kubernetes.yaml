# kubectl apply --namespace NAME --filename conf/kubernetes.yaml
# The driver starts and removes the executors' pods, which the default service account may not do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tagnet
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tagnet-driver
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tagnet-driver
subjects:
  - kind: ServiceAccount
    name: tagnet
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tagnet-driver
