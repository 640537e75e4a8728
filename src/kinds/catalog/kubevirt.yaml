name: KubeVirt
source: kubevirt/kubevirt@d923fdb815
# A `template` here is an instance's, and no pod template.
targets:
  - group: kubevirt.io
    kind: VirtualMachine
    resource: virtualmachines
    versions: [v1, v1alpha3]
    podMetadata: [spec.template.metadata]
    claimTemplates:
      # A template is read only while its DataVolume does not exist, and a restore may write a smaller size.
      - &pvc
        path: spec.dataVolumeTemplates[].spec.pvc
        shape: spec
        key: metadata.name
        volumes: '{set}'
        onChange: {grow: newVolumes, shrink: newVolumes, class: newVolumes, remove: harmless}
        otherFields:
          - {field: 'spec.template.spec.volumes[].dataVolume.name', outcome: leftBehind, unless: this is a restore or a migration}
          - {field: 'spec.template.spec.volumes[]', onlyRenames: true, outcome: leftBehind, unless: the new entry names the same disk}
          - &state
            field: spec.template.spec.domain.devices.tpm.persistent=true
            onlyWhenItEnds: true
            outcome: deletes
            volumes: 'persistent-state-for-{name}-*'
            unless: some other state of the machine stays persistent
          - {<<: *state, field: spec.template.spec.domain.firmware.bootloader.efi.persistent=true}
        onDelete: {outcome: deletes}
      - {<<: *pvc, path: 'spec.dataVolumeTemplates[].spec.storage', operatorFills: [size, accessModes]}
  - group: pool.kubevirt.io
    kind: VirtualMachinePool
    resource: virtualmachinepools
    versions: [v1beta1, v1alpha1]
    podMetadata: [spec.virtualMachineTemplate.spec.template.metadata]
    claimTemplates:
      - &pool
        path: spec.virtualMachineTemplate.spec.dataVolumeTemplates[].spec.pvc
        shape: spec
        key: metadata.name
        volumes: '{set}-#'
        onChange: {grow: newVolumes, shrink: newVolumes, class: newVolumes, remove: harmless}
        # For any difference in these, it deletes each running machine with all its disks.
        otherFields:
          - {field: spec.virtualMachineTemplate.spec.dataVolumeTemplates, outcome: deletes}
          - {field: '!spec.updateStrategy.opportunistic', outcome: deletes, unless: &current each machine has the current templates}
          - {field: '!spec.updateStrategy.unmanaged', outcome: deletes, unless: *current}
        whenRemoved: {harmlessIf: [spec.updateStrategy.opportunistic, spec.updateStrategy.unmanaged]}
        onDelete: {outcome: deletes}
      - {<<: *pool, path: 'spec.virtualMachineTemplate.spec.dataVolumeTemplates[].spec.storage', operatorFills: [size, accessModes]}
  - {group: kubevirt.io, kind: VirtualMachineInstance, resource: virtualmachineinstances, versions: [v1, v1alpha3]}
  - group: kubevirt.io
    kind: VirtualMachineInstanceReplicaSet
    resource: virtualmachineinstancereplicasets
    versions: [v1, v1alpha3]
    podMetadata: [spec.template.metadata]
  - group: cdi.kubevirt.io
    kind: DataVolume
    resource: datavolumes
    versions: [v1beta1]
    claimTemplates:
      - &data-volume {path: spec.pvc, shape: spec, volumes: '{name}', onChange: {grow: refused, shrink: refused, class: refused}, onDelete: {outcome: deletes}}
      - {<<: *data-volume, path: spec.storage, operatorFills: [size, accessModes]}
