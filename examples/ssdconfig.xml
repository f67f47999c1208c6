<?xml version="1.0" encoding="us-ascii"?>
<!-- A small drive in MQSim's format, for the tutorial. -->
<Execution_Parameter_Set>
  <Device_Parameter_Set>
    <Enabled_Preconditioning>false</Enabled_Preconditioning>
    <Ideal_Mapping_Table>true</Ideal_Mapping_Table>
    <Data_Cache_Capacity>0</Data_Cache_Capacity>
    <Preemptible_GC_Enabled>false</Preemptible_GC_Enabled>
    <IO_Queue_Depth>64</IO_Queue_Depth>
    <Plane_Allocation_Scheme>CWDP</Plane_Allocation_Scheme>
    <Overprovisioning_Ratio>0.1</Overprovisioning_Ratio>
    <Flash_Channel_Count>4</Flash_Channel_Count>
    <Chip_No_Per_Channel>4</Chip_No_Per_Channel>
    <Channel_Transfer_Rate>400</Channel_Transfer_Rate>
    <Flash_Parameter_Set>
      <Flash_Technology>SLC</Flash_Technology>
      <CMD_Suspension_Support>ERASE</CMD_Suspension_Support>
      <Page_Read_Latency_LSB>30000</Page_Read_Latency_LSB>
      <Page_Program_Latency_LSB>300000</Page_Program_Latency_LSB>
      <Block_Erase_Latency>2000000</Block_Erase_Latency>
      <Die_No_Per_Chip>2</Die_No_Per_Chip>
      <Plane_No_Per_Die>2</Plane_No_Per_Die>
      <Block_No_Per_Plane>128</Block_No_Per_Plane>
      <Page_No_Per_Block>64</Page_No_Per_Block>
      <Page_Capacity>8192</Page_Capacity>
    </Flash_Parameter_Set>
  </Device_Parameter_Set>
</Execution_Parameter_Set>
