apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: desktop}
spec:
  dataVolumeTemplates:
    - metadata: {name: system}
      spec:
        source: {blank: {}}
        pvc: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    - metadata: {name: home}
      spec:
        source: {blank: {}}
        storage: {resources: {requests: {storage: 7Gi}}}
  template:
    metadata: {annotations: {note: here}}
    spec:
      domain: {devices: {}}
      volumes: [{name: system, dataVolume: {name: system}}, {name: home, dataVolume: {name: home}}]
---
apiVersion: pool.kubevirt.io/v1beta1
kind: VirtualMachinePool
metadata: {name: desktops}
spec:
  virtualMachineTemplate:
    spec:
      dataVolumeTemplates:
        - metadata: {name: system}
          spec:
            source: {blank: {}}
            pvc: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
        - metadata: {name: home}
          spec:
            source: {blank: {}}
            storage: {resources: {requests: {storage: 7Gi}}}
      template:
        metadata: {annotations: {note: here}}
        spec:
          domain: {devices: {}}
          volumes: [{name: system, dataVolume: {name: system}}, {name: home, dataVolume: {name: home}}]
---
apiVersion: kubevirt.io/v1
kind: VirtualMachineInstance
metadata: {name: guest}
spec:
  domain: {devices: {}}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachineInstanceReplicaSet
metadata: {name: guests}
spec:
  template:
    metadata: {annotations: {note: here}}
    spec: {domain: {devices: {}}}
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata: {name: with-pvc}
spec:
  source: {blank: {}}
  pvc: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata: {name: with-storage}
spec:
  source: {blank: {}}
  storage: {resources: {requests: {storage: 7Gi}}}
