//! A configuration of each simulator, with values that are none of its defaults.

pub const SSDSIM: &str = "\
# three channels of two chips
channel number = 3;
chip number = 6;
chip number[0] = 2;
chip number[1] = 2;
chip number[2] = 2;
chip number[3] = 0;
die number = 2;
plane number = 4;
block number = 512;
page number = 96;
subpage page = 8;
subpage capacity = 512;
t_R = 25000;
t_PROG = 300000;   # ns
t_BERS = 2000000;
t_WC = 30;
t_RC = 25;
overprovide=0.25;
gc threshold=0.30;
gc hard threshold=0.10;
allocation=1;
static_allocation=3;
advanced command=14;
greed MPW command=1
greed CB command=0;
dram capacity = 131074;
";

pub const MQSIM: &str = r#"<?xml version="1.0" encoding="us-ascii"?>
<Execution_Parameter_Set>
  <Host_Parameter_Set>
    <PCIe_Lane_Bandwidth>0.985</PCIe_Lane_Bandwidth><PCIe_Lane_Count>4</PCIe_Lane_Count>
  </Host_Parameter_Set>
  <Device_Parameter_Set>
    <IO_Queue_Depth>1024</IO_Queue_Depth><Queue_Fetch_Size>128</Queue_Fetch_Size>
    <Plane_Allocation_Scheme>DPWC</Plane_Allocation_Scheme>
    <Overprovisioning_Ratio>0.2</Overprovisioning_Ratio>
    <GC_Block_Selection_Policy>RGA</GC_Block_Selection_Policy>
    <Enabled_Preconditioning>false</Enabled_Preconditioning><Seed>7</Seed>
    <Flash_Channel_Count>2</Flash_Channel_Count><Chip_No_Per_Channel>3</Chip_No_Per_Channel>
    <Flash_Channel_Width>2</Flash_Channel_Width><Channel_Transfer_Rate>500</Channel_Transfer_Rate>
    <Flash_Parameter_Set>
      <Flash_Technology>MLC</Flash_Technology>
      <Page_Read_Latency_LSB>40000</Page_Read_Latency_LSB>
      <Page_Read_Latency_CSB>1</Page_Read_Latency_CSB>
      <Page_Read_Latency_MSB>60000</Page_Read_Latency_MSB>
      <Page_Program_Latency_LSB>900000</Page_Program_Latency_LSB>
      <Page_Program_Latency_MSB>900000</Page_Program_Latency_MSB>
      <Block_Erase_Latency>3000000</Block_Erase_Latency>
      <Die_No_Per_Chip>2</Die_No_Per_Chip><Plane_No_Per_Die> <!-- was 4 --> 1 </Plane_No_Per_Die>
      <Block_No_Per_Plane>1000</Block_No_Per_Plane><Page_No_Per_Block>384</Page_No_Per_Block>
      <Page_Capacity>16384</Page_Capacity>
    </Flash_Parameter_Set>
    <Ideal_Mapping_Table>false</Ideal_Mapping_Table><CMT_Capacity>65536</CMT_Capacity>
  </Device_Parameter_Set>
</Execution_Parameter_Set>"#;

pub const SIMPLESSD: &str = "\
; three channels of TLC
[nvme]
PCIEGeneration = 1
PCIELane = 2
[pal]
Channel = 3
Package = 2   # ways
Plane = 2
Block = 256
Page = 96
PageSize = 4096
NANDType = 2
LSBRead = 30000000
CSBRead = 45000000
MSBRead = 60000400
LSBWrite = 700000000
CSBWrite = 700000000
MSBWrite = 700000000
Erase = 5000000000
DMASpeed = 200
SuperblockSize = C
PageAllocation = CDWP
[ftl]
OverProvisioningRatio = 0.2
EvictPolicy = 3
DChoiceParam = 5
FillRatio = 0.6
[icl]
CacheSize = 2097152
EvictPolicy = 2
[dram]
Channel = 1
";

pub const FLASHSIM: &str = "\
# times in microseconds
SSD_SIZE 2
PACKAGE_SIZE 4
DIE_SIZE 1
PLANE_SIZE 512
BLOCK_SIZE 64
PAGE_SIZE 2048
PAGE_READ_DELAY 25
PAGE_WRITE_DELAY 200
BLOCK_ERASE_DELAY 1500
BUS_CTRL_DELAY 0.5
BUS_DATA_DELAY 51.2
RAM_READ_DELAY 0.01
FTL_IMPLEMENTATION 2
FAST_LOG_BLOCK_LIMIT 128
";

pub const FEMU: &str = r#"#!/bin/bash
# It's a drive of 1 GiB.
IMG=$HOME/guest.qcow2
nchs=4 # channels
luns_per_ch=${LUNS:-2}
export blks_per_pl=128; pgs_per_blk="256"
size=$(( nchs * $luns_per_ch * blks_per_pl * (pgs_per_blk / 256) * 3 / 4 ))
OPTIONS="-device femu"
OPTIONS=${OPTIONS}",devsz_mb=${size},femu_mode=1,nchs=$nchs,luns_per_ch=${luns_per_ch}"
OPTIONS+=",blks_per_pl=$blks_per_pl,pgs_per_blk=$pgs_per_blk,pg_rd_lat=50000,queues=4"
if [[ ! -e "$IMG" ]]; then
    echo "no image"; exit
fi
sudo ./qemu-system-x86_64 -name "FEMU-VM" \
    -drive file=$IMG,if=none \
    ${OPTIONS},gc_thres_pcent=85 \
    -nographic 2>&1 | tee log
"#;
